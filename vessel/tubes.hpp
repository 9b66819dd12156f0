#pragma once

#include <vector>

#include "io/polyline.hpp"

// Lines as u8 masks on the CPU. What lies outside the grid is left out.
namespace dtunet::vessel {

/// Each line 26-connected and one voxel thin.
Tensor draw_centerlines(const std::vector<io::Polyline>& lines, const io::Grid& grid);

/// The centerlines, and the voxels whose centre is within their radius. Ends are round.
Tensor draw_tubes(const std::vector<io::Polyline>& lines, const io::Grid& grid);

}  // namespace dtunet::vessel
