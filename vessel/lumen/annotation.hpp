#pragma once

#include <vector>

#include "io/polyline.hpp"

namespace dtunet::vessel {

/// The lines of a u8 centerline mask. If it is dotted rather than drawn, each dot is first linked
/// to its neighbours.
std::vector<io::Polyline> lines_of_mask(const Tensor& mask, const io::Grid& grid);

/// Whether a u8 mask is hardly thicker than its skeleton. An empty one is not.
bool is_only_lines(const Tensor& mask);

}  // namespace dtunet::vessel
