#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>

namespace dtunet::vessel {

/// Intensities in ascending order.
using Sorted = std::span<const float>;

inline Sorted between(Sorted values, float low, float high) {
  return {std::ranges::lower_bound(values, low), std::ranges::upper_bound(values, high)};
}

inline float quantile(Sorted values, double fraction) {
  return values[static_cast<size_t>(fraction * static_cast<double>(values.size()))];
}

/// A step through a scan that visits about `samples` of its voxels. One that shared a factor with
/// the scan's size would visit only some of its columns.
inline int64_t sampling_stride(int64_t voxels, int64_t samples) {
  int64_t stride = voxels / samples + 1;
  while (std::gcd(stride, voxels) != 1) ++stride;
  return stride;
}

}  // namespace dtunet::vessel
