#pragma once

#include <cstdint>

#include "tensor/host_device.hpp"
#include "tensor/tensor.hpp"

namespace dtunet::kernels {

/// The size of a volume, or of one sample of a batch, in a form that a kernel can carry.
struct Extent {
  int64_t d = 0;
  int64_t h = 0;
  int64_t w = 0;

  /// Of a volume [D, H, W] or of activations [N, D, H, W, C].
  static Extent of(const Tensor& tensor);

  Shape shape() const { return {d, h, w}; }
  bool operator==(const Extent&) const = default;

  DTUNET_HD int64_t voxels() const { return d * h * w; }
  DTUNET_HD bool contains(int64_t z, int64_t y, int64_t x) const {
    return z >= 0 && z < d && y >= 0 && y < h && x >= 0 && x < w;
  }
  DTUNET_HD int64_t offset(int64_t z, int64_t y, int64_t x) const { return (z * h + y) * w + x; }
  DTUNET_HD int64_t offset(int64_t n, int64_t z, int64_t y, int64_t x) const {
    return offset(n * d + z, y, x);
  }
};

/// A block of voxels inside a volume: its first corner and its size.
struct Box {
  int64_t z = 0;
  int64_t y = 0;
  int64_t x = 0;
  Extent extent;

  bool operator==(const Box&) const = default;
};

}  // namespace dtunet::kernels
