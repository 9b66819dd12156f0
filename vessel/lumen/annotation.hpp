#pragma once

#include <vector>

#include "io/centerlines/polyline.hpp"

namespace dtunet::vessel {

/// The lines of a u8 centerline mask. If it is dotted rather than drawn, each dot is first linked
/// to its neighbours. Fails on what looks like a scan.
std::vector<io::Polyline> lines_of_mask(const Tensor& mask, const io::Grid& grid);

}  // namespace dtunet::vessel
