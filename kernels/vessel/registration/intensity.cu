#include <vector>

#include "kernels/device/for_each.cuh"
#include "kernels/runtime/expect.hpp"
#include "kernels/vessel/registration/intensity.hpp"
#include "kernels/volume/filters.hpp"

namespace dtunet::kernels {
namespace {

/// A weighted mean that leaves out NaN.
struct KnownMean {
  float sum = 0;
  float weight = 0;

  DTUNET_HD void add(float value, float its_weight) {
    const bool known = !std::isnan(value);
    sum += known ? its_weight * value : 0;
    weight += known ? its_weight : 0;
  }
  DTUNET_HD float if_most_of(float all) const { return 2 * weight > all ? sum / weight : NAN; }
};

template <bool Hounsfield>
struct BlockMean {
  const float* __restrict__ fine;
  float* __restrict__ coarse;
  Extent from, to, block;

  DTUNET_HD void operator()(int64_t z, int64_t y, int64_t x) const {
    KnownMean mean;
    for (int64_t k = 0; k < block.d; ++k) {
      for (int64_t j = 0; j < block.h; ++j) {
        const float* row = fine + from.offset(z * block.d + k, y * block.h + j, x * block.w);
        for (int64_t i = 0; i < block.w; ++i) mean.add(Hounsfield ? tone_of(row[i]) : row[i], 1);
      }
    }
    coarse[to.offset(z, y, x)] = mean.if_most_of(static_cast<float>(block.voxels()));
  }
};

template <bool Hounsfield>
Tensor in_blocks(const Tensor& volume, Extent block) {
  expect_voxels(block);
  const Extent from = Extent::of(volume);
  const Extent to{from.d / block.d, from.h / block.h, from.w / block.w};
  Tensor result = Tensor::empty(to.shape(), DType::f32, volume.device());
  for_each({"block_mean", volume.bytes()}, volume.device(), {to.d, to.h, to.w},
           BlockMean<Hounsfield>{volume.data<float>(), result.data<float>(), from, to, block});
  return result;
}

/// Along the middle axis of [outer, length, inner].
struct Smooth {
  const float* __restrict__ before;
  float* __restrict__ after;
  const float* __restrict__ weights;  // of the middle tap; they add up to 1
  int64_t radius, length, inner;

  DTUNET_HD void operator()(int64_t outer, int64_t at, int64_t x) const {
    const int64_t here = (outer * length + at) * inner + x;
    KnownMean mean;
    for (int64_t tap = -std::min(radius, at); tap <= std::min(radius, length - 1 - at); ++tap)
      mean.add(before[here + tap * inner], weights[tap]);
    after[here] = mean.if_most_of(1);
  }
};

Tensor smoothed_along(const Tensor& volume, int64_t length, int64_t inner, float sigma) {
  const auto radius = static_cast<int64_t>(std::min(2.5F * sigma + 0.5F, float(length)));
  if (radius == 0) return volume;
  const Tensor table =
      Tensor::from(gaussian_taps(sigma, radius), {2 * radius + 1}, volume.device());
  Tensor result = Tensor::empty(volume.shape(), DType::f32, volume.device());
  for_each({"smooth", 2 * volume.bytes()}, volume.device(),
           {volume.count() / (length * inner), length, inner},
           Smooth{volume.data<float>(), result.data<float>(), table.data<float>() + radius, radius,
                  length, inner});
  return result;
}

template <class Second, class Formula>
struct Combine {
  const float* a;
  const Second* b;
  float* result;
  Formula formula;

  DTUNET_HD void operator()(int64_t i) const { result[i] = formula(a[i], b[i]); }
};

template <class Second = float, class Formula>
Tensor combined(const char* name, const Tensor& a, const Tensor& b, Formula formula) {
  expect_alike(a, b);
  Tensor result = Tensor::empty(a.shape(), DType::f32, a.device());
  for_each(
      {name, 3 * a.bytes()}, a.device(), {a.count()},
      Combine<Second, Formula>{a.data<float>(), b.data<Second>(), result.data<float>(), formula});
  return result;
}

struct IfInside {
  DTUNET_HD float operator()(float value, uint8_t inside) const {
    return inside != 0 ? value : NAN;
  }
};
struct Difference {
  DTUNET_HD float operator()(float a, float b) const { return a - b; }
};
struct Product {
  DTUNET_HD float operator()(float a, float b) const { return a * b; }
};
struct OverSpread {
  float faint;
  DTUNET_HD float operator()(float detail, float variance) const {
    return detail / std::sqrt(variance + faint * faint);
  }
};

}  // namespace

Tensor block_intensities(const Tensor& hu, Extent block) { return in_blocks<true>(hu, block); }

Tensor block_means(const Tensor& intensities, Extent block) {
  return in_blocks<false>(intensities, block);
}

Tensor smoothed(Tensor volume, const Coordinates& sigmas) {
  int64_t inner = 1;
  for (int axis = 0; axis < 3; ++axis) {
    const int64_t length = volume.size(2 - axis);
    volume = smoothed_along(volume, length, inner, sigmas[axis]);
    inner *= length;
  }
  return volume;
}

Tensor only_within(const Tensor& volume, const Tensor& mask) {
  return combined<uint8_t>("only_within", volume, mask, IfInside{});
}

Tensor local_contrast(const Tensor& volume, float sigma, float faint) {
  const Coordinates sigmas{sigma, sigma, sigma};
  const Tensor detail = combined("contrast/detail", volume, smoothed(volume, sigmas), Difference{});
  const Tensor variance = smoothed(combined("contrast/square", detail, detail, Product{}), sigmas);
  return combined("contrast/divide", detail, variance, OverSpread{faint});
}

}  // namespace dtunet::kernels
