#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/device/extent.hpp"

// Registration works on f32 volumes in which NaN stands for "not scanned". Coordinates are in
// voxels and in a file's order, so the first runs along a tensor's last axis.
namespace dtunet::kernels {

using Coordinates = std::array<float, 3>;

/// An affine map that a kernel can carry.
struct VoxelMap {
  std::array<std::array<float, 4>, 3> rows;

  DTUNET_HD Coordinates operator()(const Coordinates& at) const {
    Coordinates result{};
    DTUNET_UNROLL
    for (int i = 0; i < 3; ++i)
      result[i] = rows[i][0] * at[0] + rows[i][1] * at[1] + rows[i][2] * at[2] + rows[i][3];
    return result;
  }
};

DTUNET_HD Coordinates coordinates(int64_t z, int64_t y, int64_t x) {
  return {static_cast<float>(x), static_cast<float>(y), static_cast<float>(z)};
}

/// A value between voxels, and its change from one voxel to the next.
struct Sample {
  float value;
  Coordinates slope;
};

/// A volume [D, H, W] to be read anywhere.
template <class T>
struct Image {
  const T* voxels;
  Extent extent;

  explicit Image(const Tensor& volume) : voxels(volume.data<T>()), extent(Extent::of(volume)) {}

  /// Whether a voxel holds `at`.
  DTUNET_HD bool covers(const Coordinates& at) const {
    return at[0] > -0.5F && at[0] + 0.5F < static_cast<float>(extent.w) && at[1] > -0.5F &&
           at[1] + 0.5F < static_cast<float>(extent.h) && at[2] > -0.5F &&
           at[2] + 0.5F < static_cast<float>(extent.d);
  }

  DTUNET_HD T nearest(const Coordinates& at, T outside) const {
    if (!covers(at)) return outside;
    const auto index = [](float place) { return static_cast<int>(std::floor(place + 0.5F)); };
    return voxels[extent.offset(index(at[2]), index(at[1]), index(at[0]))];
  }

  /// Trilinear; NaN outside.
  DTUNET_HD Sample linear(const Coordinates& at) const {
    return covers(at) ? clamped(at) : Sample{NAN, {}};
  }

  /// Trilinear; outside, the nearest face's value.
  DTUNET_HD Sample clamped(const Coordinates& at) const {
    const Between x(at[0], extent.w, 1);
    const Between y(at[1], extent.h, extent.w);
    const Between z(at[2], extent.d, extent.w * extent.h);
    const auto plane = [&](const T* corner) {
      const float near_slope = corner[x.step] - corner[0];
      const float far_slope = corner[y.step + x.step] - corner[y.step];
      const float near = corner[0] + x.share * near_slope;
      const float far = corner[y.step] + x.share * far_slope;
      return Sample{y.blend(near, far), {y.blend(near_slope, far_slope), far - near, 0}};
    };
    const T* first = voxels + x.offset + y.offset + z.offset;
    const Sample low = plane(first);
    const Sample high = plane(first + z.step);
    return {z.blend(low.value, high.value),
            {z.blend(low.slope[0], high.slope[0]), z.blend(low.slope[1], high.slope[1]),
             high.value - low.value}};
  }

 private:
  /// The two voxels around a place on one axis.
  struct Between {
    int64_t offset, step;
    float share;

    DTUNET_HD Between(float place, int64_t size, int64_t stride) {
      const float inside = std::min(std::max(0.0F, place), static_cast<float>(size - 1));
      const int below = static_cast<int>(inside);
      offset = below * stride;
      step = below + 1 < size ? stride : 0;
      share = inside - static_cast<float>(below);
    }
    DTUNET_HD float blend(float first, float second) const {
      return first + share * (second - first);
    }
  };
};

}  // namespace dtunet::kernels
