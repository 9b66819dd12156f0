#pragma once

#include <array>

#include "kernels/device/extent.hpp"

namespace dtunet::kernels {

/// Where the voxels of a volume lie in one long string of bits. Rows begin at multiples of 64 and
/// a frame of spare bits surrounds the volume, so each neighbour of each voxel is a fixed number
/// of bits away and needs no bounds check.
struct BitLayout {
  Extent extent;
  int64_t row = 0;    ///< bits from a voxel to the next in y
  int64_t slice = 0;  ///< and in z

  /// Fails unless the mask is [D, H, W] of fewer than 2^31 voxels.
  static BitLayout of(const Tensor& mask);
  /// Fails unless a second mask has the same shape.
  void expect_fit(const Tensor& mask) const;

  DTUNET_HD int64_t position(int64_t z, int64_t y, int64_t x) const {
    return 64 + (z + 1) * slice + (y + 1) * row + x;
  }
  /// The inverse of `position`: z, y and x.
  DTUNET_HD std::array<int64_t, 3> coordinates(int64_t position) const {
    const int64_t rows = (position - 64) / row;
    return {rows / (extent.h + 2) - 1, rows % (extent.h + 2) - 1, (position - 64) % row};
  }
  /// With a spare word at either end.
  DTUNET_HD int64_t words() const { return (extent.d + 2) * slice / 64 + 2; }
};

}  // namespace dtunet::kernels
