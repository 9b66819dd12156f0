#pragma once

#include <cmath>

#include "tensor/host_device.hpp"
#include "tensor/tensor.hpp"

namespace dtunet::kernels {

/// What stands in for voxels that were not measured: NaN, infinities, and padding or less.
struct Background {
  float value = 0;
  float padding = -INFINITY;

  DTUNET_HD float fill(float voxel) const {
    return voxel > padding && voxel < INFINITY ? voxel : value;
  }
};

/// Four numbers about a volume, on its device.
struct Moments {
  const float* values;

  DTUNET_HD float mean() const { return values[0]; }
  DTUNET_HD float deviation() const { return values[1]; }
  DTUNET_HD float least() const { return values[2]; }
  DTUNET_HD float most() const { return values[3]; }
};

/// The f32 values of `Moments` for all elements of an f32 tensor. The host does not wait for them.
Tensor moments(const Tensor& volume, Background background = {});

/// (x - mean) / deviation.
Tensor standardise(const Tensor& volume, Background background, float mean, float deviation);

}  // namespace dtunet::kernels
