#include "vessel/geometry/orientation.hpp"

#include <algorithm>

namespace dtunet::vessel {
namespace {

/// How well the grid's axes point right, forwards and up.
double alignment(const io::Grid& grid) {
  // Slightly askew, so that a grid at exactly 45 degrees has one best order and not two between
  // which the rounding of its header would choose.
  constexpr double kTarget[3][3] = {{1, 0.003, 0.007}, {0, 1, 0.013}, {0, 0, 1}};
  const io::Point spacing = grid.spacing();
  double sum = 0;
  for (int world = 0; world < 3; ++world) {
    for (int axis = 0; axis < 3; ++axis) {
      sum += kTarget[world][axis] * grid.to_world.rows[world][axis] / spacing[axis];
    }
  }
  return sum;
}

kernels::AxisMap best_map(const io::Grid& grid) {
  return std::ranges::max(kernels::AxisMap::all(), {},
                          [&](const auto& map) { return alignment(permuted(grid, map)); });
}

}  // namespace

io::Grid permuted(const io::Grid& grid, const kernels::AxisMap& map) {
  io::Grid result;
  io::Affine to_old_indices{.rows = {}};
  for (int axis = 0; axis < 3; ++axis) {
    // A grid counts its axes in the opposite order to a tensor.
    const int from = 2 - map.source[2 - axis];
    const bool flipped = map.flipped[2 - axis];
    result.size[axis] = grid.size[from];
    to_old_indices.rows[from][axis] = flipped ? -1 : 1;
    to_old_indices.rows[from][3] = flipped ? static_cast<double>(grid.size[from] - 1) : 0;
  }
  result.to_world = grid.to_world * to_old_indices;
  return result;
}

Orientation::Orientation(const io::Grid& stored)
    : map_(best_map(stored)), grid_(permuted(stored, map_)) {}

Tensor Orientation::to_canonical(const Tensor& stored) const {
  return kernels::permute(stored, map_);
}

Tensor Orientation::from_canonical(const Tensor& canonical) const {
  return kernels::permute(canonical, map_.inverse());
}

Tensor in_order_of(const io::Grid& to, const io::Grid& from, const Tensor& voxels) {
  if (from.matches(to)) return voxels;
  const Orientation own(from);
  const Orientation wanted(to);
  if (!own.grid().matches(wanted.grid())) return {};
  return wanted.from_canonical(own.to_canonical(voxels));
}

}  // namespace dtunet::vessel
