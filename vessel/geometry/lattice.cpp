#include "vessel/geometry/lattice.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/volume/crop.hpp"
#include "vessel/geometry/orientation.hpp"

namespace dtunet::vessel {
namespace {

using Index = std::array<int64_t, 3>;

io::Grid part_of(const io::Grid& grid, const Index& first, const Index& size) {
  io::Affine shift;
  for (int axis = 0; axis < 3; ++axis) shift.rows[axis][3] = static_cast<double>(first[axis]);
  return {size, grid.to_world * shift};
}

bool is_crop(const Index& first, const Index& size, const Index& other, bool is_segmentation) {
  bool inside = true;
  bool around = true;
  for (int axis = 0; axis < 3; ++axis) {
    const int64_t end = first[axis] + size[axis];
    if (end < -other[axis] || first[axis] > 2 * other[axis]) return false;
    inside &= first[axis] >= 0 && end <= other[axis];
    around &= first[axis] <= 0 && end >= other[axis];
  }
  return is_segmentation || ((inside || around) && first != Index{});
}

}  // namespace

std::optional<Placement> Placement::of(const io::Grid& own, const io::Grid& other,
                                       bool is_segmentation) {
  const io::Affine to_voxels = other.to_world.inverse();
  for (const kernels::AxisMap& map : kernels::AxisMap::all()) {
    const io::Grid turned = permuted(own, map);
    Index first{};
    std::ranges::transform(to_voxels(turned.to_world({})), first.begin(),
                           [](double index) { return std::llround(std::clamp(index, -1e9, 1e9)); });
    if (!turned.matches(part_of(other, first, turned.size))) continue;
    if (!is_crop(first, turned.size, other.size, is_segmentation)) return std::nullopt;
    const auto [i, j, k] = turned.size;
    return Placement{map, {first[2], first[1], first[0], {k, j, i}}};
  }
  return std::nullopt;
}

Tensor Placement::moved(const Tensor& voxels, const io::Grid& other) const {
  const auto [i, j, k] = other.size;
  return kernels::crop(kernels::permute(voxels, map), {-box.z, -box.y, -box.x, {k, j, i}});
}

io::Grid Placement::joined(const io::Grid& other) const {
  Index first{box.x, box.y, box.z};
  Index size{box.extent.w, box.extent.h, box.extent.d};
  for (int axis = 0; axis < 3; ++axis) {
    const int64_t end = std::max(first[axis] + size[axis], other.size[axis]);
    first[axis] = std::min<int64_t>(first[axis], 0);
    size[axis] = end - first[axis];
  }
  return part_of(other, first, size);
}

}  // namespace dtunet::vessel
