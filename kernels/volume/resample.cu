#include <cmath>
#include <vector>

#include "kernels/device/for_each.cuh"
#include "kernels/runtime/expect.hpp"
#include "kernels/volume/resample.hpp"

namespace dtunet::kernels {
namespace {

/// For each new position along an axis, the first of `count` old ones that it blends, and their
/// weights.
struct Taps {
  Tensor first;
  Tensor weights;
  int count;
};

/// A new voxel is the mean of the old ones under a window, which is its own width but at least
/// an old voxel's. At that least width the mean is a linear interpolation.
Taps plan_taps(int64_t from, int64_t to, Device device) {
  const double step = static_cast<double>(from) / static_cast<double>(to);
  const double width = std::max(step, 1.0);
  const int64_t count = std::min(ceil_div(from, to) + (from % to == 0 ? 0 : 1), from);
  std::vector<int32_t> first;
  std::vector<float> weights;
  for (int64_t at = 0; at < to; ++at) {
    const double begin = std::clamp((static_cast<double>(at) + 0.5) * step - width / 2, 0.0,
                                    static_cast<double>(from) - width);
    first.push_back(static_cast<int32_t>(std::min(static_cast<int64_t>(begin), from - count)));
    for (int tap = 0; tap < count; ++tap) {
      const double edge = first.back() + tap;
      const double overlap = std::min(edge + 1, begin + width) - std::max(edge, begin);
      weights.push_back(static_cast<float>(std::max(overlap, 0.0) / width));
    }
  }
  return {Tensor::from(first, {to}, device), Tensor::from(weights, {to, count}, device),
          static_cast<int>(count)};
}

/// Resamples the middle axis of [outer, from, inner]. `Count` is the number of taps, or zero if
/// only `count` knows it; a fixed number lets the CPU vectorise.
template <class T, int Count>
struct Blend {
  const T* __restrict__ source;
  float* __restrict__ result;
  const int32_t* __restrict__ first;
  const float* __restrict__ weights;
  int count;
  int64_t from, to, inner;

  DTUNET_HD void operator()(int64_t outer, int64_t at, int64_t x) const {
    result[(outer * to + at) * inner + x] = blend(source + outer * from * inner + x, at, inner);
  }

  /// For the last axis, where `inner` is one.
  DTUNET_HD void operator()(int64_t outer, int64_t at) const {
    result[outer * to + at] = blend(source + outer * from, at, 1);
  }

  DTUNET_HD float blend(const T* line, int64_t at, int64_t stride) const {
    const int taps = Count > 0 ? Count : count;
    float sum = 0;
    for (int tap = 0; tap < taps; ++tap) {
      const auto value = static_cast<float>(line[(first[at] + tap) * stride]);
      sum += weights[at * taps + tap] * (std::isfinite(value) ? value : 0.0F);
    }
    return sum;
  }
};

/// Fills `result` with the new positions along `axis` from `begin` on.
template <class T, int Count = 4>
void blend_axis(const Tensor& source, int axis, const Taps& taps, int64_t begin,
                const Tensor& result) {
  if constexpr (Count > 0) {
    if (taps.count != Count) return blend_axis<T, Count - 1>(source, axis, taps, begin, result);
  }
  const int64_t to = result.size(axis);
  const int64_t inner = element_count({result.shape().begin() + axis + 1, result.shape().end()});
  const int64_t outer = result.count() / (to * inner);
  const Blend<T, Count> blend{source.data<T>(),
                              result.data<float>(),
                              taps.first.data<int32_t>() + begin,
                              taps.weights.data<float>() + begin * taps.count,
                              taps.count,
                              source.size(axis),
                              to,
                              inner};
  const KernelInfo info{"resample", 2 * result.bytes(), 2 * taps.count * result.count()};
  if (inner == 1) {
    for_each(info, source.device(), {outer, to}, blend);
  } else {
    for_each(info, source.device(), {outer, to, inner}, blend);
  }
}

}  // namespace

Tensor resample(const Tensor& volume, Extent to) {
  const Extent from = Extent::of(volume);
  expect_voxels(from);
  expect_voxels(to);
  const Device device = volume.device();
  const Taps along_d = plan_taps(from.d, to.d, device);
  const Taps along_h = plan_taps(from.h, to.h, device);
  const Taps along_w = plan_taps(from.w, to.w, device);
  const auto blend_depth = volume.dtype() == DType::u8 ? blend_axis<uint8_t> : blend_axis<float>;

  // Slab by slab, the results between the three passes stay small enough for the cache.
  constexpr int64_t kSlabVoxels = 1 << 20;
  const int64_t slab = std::min(ceil_div(kSlabVoxels, std::max(from.h, to.h) * from.w), to.d);
  const Tensor new_depth = Tensor::empty({slab, from.h, from.w}, DType::f32, device);
  const Tensor new_height = Tensor::empty({slab, to.h, from.w}, DType::f32, device);
  Tensor result = Tensor::empty(to.shape(), DType::f32, device);
  for (int64_t z = 0; z < to.d; z += slab) {
    const int64_t slices = std::min(slab, to.d - z);
    const Tensor last = result.slice(z, z + slices);
    const Tensor second = from.w == to.w ? last : new_height.slice(0, slices);
    const Tensor first = from.h == to.h ? second : new_depth.slice(0, slices);
    blend_depth(volume, 0, along_d, z, first);
    if (from.h != to.h) blend_axis<float>(first, 1, along_h, 0, second);
    if (from.w != to.w) blend_axis<float>(second, 2, along_w, 0, last);
  }
  return result;
}

}  // namespace dtunet::kernels
