#pragma once

#include "tensor/tensor.hpp"

// Voxel-by-voxel maps. A mask is u8: non-zero on the way in, 0 or 1 on the way out.
namespace dtunet::kernels {

/// Where an f32 volume is greater than `above` and, if one is given, inside `within_mask`.
Tensor threshold(const Tensor& volume, float above, const Tensor& within_mask = {});

/// Where an f32 volume is from `least` to `most`.
Tensor in_range(const Tensor& volume, float least, float most);

// Set operations on masks.
Tensor logical_and(const Tensor& a, const Tensor& b);
Tensor logical_or(const Tensor& a, const Tensor& b);
Tensor logical_and_not(const Tensor& a, const Tensor& b);

/// An f32 volume inside a mask, and 0 outside.
Tensor masked(const Tensor& volume, const Tensor& mask);

/// Maps `low` to 0 and `high` to 1 and clips. NaN and infinities become 0.
Tensor rescale_to_unit(const Tensor& volume, float low, float high);

/// Every `stride`-th element of an f32 tensor.
Tensor every_nth(const Tensor& values, int64_t stride);

}  // namespace dtunet::kernels
