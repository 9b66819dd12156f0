#pragma once

#include "kernels/device/extent.hpp"

namespace dtunet::kernels {

/// A u8 or f32 volume as f32 on `to` voxels that span the same field of view. An axis that grows
/// is interpolated linearly; one that shrinks is averaged by area. NaN and infinities count
/// as 0.
Tensor resample(const Tensor& volume, Extent to);

}  // namespace dtunet::kernels
