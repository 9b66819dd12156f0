#pragma once

#include "kernels/device/extent.hpp"

namespace dtunet::kernels {

/// A u8 centerline on `to` voxels that span the same field of view, still connected and thin.
Tensor resample_centerline(const Tensor& centerline, Extent to);

}  // namespace dtunet::kernels
