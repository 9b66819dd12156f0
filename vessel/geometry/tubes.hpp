#pragma once

#include <string_view>
#include <vector>

#include "io/centerlines/polyline.hpp"

// Lines as u8 masks on the CPU. What lies outside the grid is left out.
namespace dtunet::vessel {

/// Each line 26-connected and one voxel thin.
Tensor draw_centerlines(const std::vector<io::Polyline>& lines, const io::Grid& grid);

/// The centerlines, and the voxels whose centre is within their radius. Ends are round. Where a
/// line lacks a radius, it has that of its last point with one, or else of its first.
Tensor draw_tubes(const std::vector<io::Polyline>& lines, const io::Grid& grid);

/// Fails, advising `way_out`, if a line has no radius at all, and so would get no tube.
void expect_radii(const std::vector<io::Polyline>& lines, std::string_view way_out);

}  // namespace dtunet::vessel
