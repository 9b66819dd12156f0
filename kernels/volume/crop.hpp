#pragma once

#include "kernels/device/extent.hpp"

// Volumes here are [D, H, W], of u8 or f32, on either device.
namespace dtunet::kernels {

/// The smallest box around the non-zero voxels of a u8 mask; of no voxels if there are none.
Box bounding_box(const Tensor& mask);

/// A copy of `box`. Where the box reaches outside the volume, it is zero.
Tensor crop(const Tensor& volume, const Box& box);

/// The inverse of `crop`: a volume of `whole` that holds `part` at `box` and is zero elsewhere.
Tensor uncrop(const Tensor& part, const Box& box, Extent whole);

}  // namespace dtunet::kernels
