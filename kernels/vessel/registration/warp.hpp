#pragma once

#include "kernels/vessel/registration/image.hpp"

// A field is f32 [3, D, H, W]: how far each voxel of a lattice moves along each axis, in voxels.
namespace dtunet::kernels {

/// Takes a place to a lattice, moves it by a field there, and takes it on. It holds the field's
/// address, so it works on the field's device.
class Warp {
 public:
  Warp(const VoxelMap& to_lattice, const Tensor& field, const VoxelMap& from_lattice);

  DTUNET_HD Coordinates operator()(const Coordinates& place) const {
    const Coordinates at = to_lattice_(place);
    Coordinates moved = at;
    Image<float> shifts = first_shifts_;
    DTUNET_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      moved[axis] += shifts.clamped(at).value;
      shifts.voxels += shifts.extent.voxels();
    }
    return from_lattice_(moved);
  }

 private:
  VoxelMap to_lattice_;
  Image<float> first_shifts_;
  VoxelMap from_lattice_;
};

// Each voxel of `extent` takes the value at the place in `source` that the map gives it.

/// Of f32, trilinear, and NaN outside.
Tensor warped(const Tensor& source, const VoxelMap& map, Extent extent);
Tensor warped(const Tensor& source, const Warp& map, Extent extent);
/// Of u8, from the nearest voxel, and 0 outside.
Tensor warped_labels(const Tensor& source, const Warp& map, Extent extent);

/// The smooth field that warps `moving` onto `fixed`, by Thirion's demons. Both are on one lattice
/// and have a contrast of about 1.
Tensor demons(const Tensor& fixed, const Tensor& moving, int rounds);

}  // namespace dtunet::kernels
