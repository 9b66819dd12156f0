#pragma once

#include <vector>

#include "io/volume/grid.hpp"

// Sets of points, on the host. Tensors may come from either device.
namespace dtunet::vessel {

/// In RAS millimetres.
using Points = std::vector<io::Point>;

/// The centres of a u8 mask's non-zero voxels.
Points voxel_centres(const Tensor& mask, const io::Grid& grid);

/// The middle of each face between a voxel of the mask and one of its background. The volume's
/// border is no wall.
Points wall_points(const Tensor& mask, const io::Grid& grid);

/// The value of a u8 or f32 volume in the voxel that holds each point; 0 outside the volume.
std::vector<float> values_at(const Tensor& volume, const io::Grid& grid, const Points& points);

struct Neighbour {
  size_t index = 0;
  double mm = 0;
};

/// For each of `points`, the nearest of `others`, which may not be empty.
std::vector<Neighbour> nearest(const Points& points, const Points& others);

/// For each of `points`, the indices of up to `count` nearest of `others`, which may not be empty.
std::vector<std::vector<uint32_t>> nearest_several(const Points& points, const Points& others,
                                                   size_t count);

}  // namespace dtunet::vessel
