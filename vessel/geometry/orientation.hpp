#pragma once

#include "io/volume/grid.hpp"
#include "kernels/volume/permute.hpp"

namespace dtunet::vessel {

/// The order of a scan's voxels in which i runs most nearly to the right, j to the front and k
/// upwards. However a scan is stored, its canonical tensor is the same. Nothing is interpolated.
class Orientation {
 public:
  explicit Orientation(const io::Grid& stored);

  /// The grid of canonical tensors.
  const io::Grid& grid() const { return grid_; }

  Tensor to_canonical(const Tensor& stored) const;
  Tensor from_canonical(const Tensor& canonical) const;

 private:
  kernels::AxisMap map_;
  io::Grid grid_;
};

/// The voxels of a volume on `from`, in the axis order of `to`. No tensor unless the two grids are
/// the same voxels.
Tensor in_order_of(const io::Grid& to, const io::Grid& from, const Tensor& voxels);

/// The grid on which `kernels::permute(volume, map)` lies.
io::Grid permuted(const io::Grid& grid, const kernels::AxisMap& map);

}  // namespace dtunet::vessel
