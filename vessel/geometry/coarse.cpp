#include "vessel/geometry/coarse.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/volume/crop.hpp"
#include "kernels/volume/refine.hpp"

namespace dtunet::vessel {

using kernels::Extent;

Extent extent_at(const io::Grid& grid, double mm) {
  const auto voxels = [&](int axis) {
    const double length = static_cast<double>(grid.size[axis]) * grid.spacing()[axis];
    return std::clamp<int64_t>(std::llround(length / mm), 1, grid.size[axis]);
  };
  return {voxels(2), voxels(1), voxels(0)};
}

Tensor coarse_part(const Tensor& coarse, const kernels::Box& box, Extent whole) {
  const auto scaled = [&](int axis, int64_t voxels) {
    const int64_t all = whole.shape()[axis];
    return (2 * voxels * coarse.size(axis) + all) / (2 * all);
  };
  const auto length = [&](int axis) {
    return std::max<int64_t>(scaled(axis, box.extent.shape()[axis]), 1);
  };
  return kernels::crop(
      coarse,
      {scaled(0, box.z), scaled(1, box.y), scaled(2, box.x), {length(0), length(1), length(2)}});
}

Tensor on_grid_of(const Tensor& fine, const Tensor& coarse) {
  const kernels::CappedMask mask{coarse.to(fine.device()), INFINITY};
  return kernels::refine(fine, mask, mask);
}

}  // namespace dtunet::vessel
