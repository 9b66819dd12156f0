#include "kernels/device/for_each.cuh"
#include "kernels/runtime/expect.hpp"
#include "kernels/volume/neighbourhood.hpp"

namespace dtunet::kernels {
namespace {

struct Plateaus {
  const float* volume;
  const uint8_t* mask;
  uint8_t* result;
  Extent extent;
  float least, most;

  DTUNET_HD void operator()(int64_t z, int64_t y, int64_t x) const {
    const int64_t i = extent.offset(z, y, x);
    result[i] = mask[i] != 0 && level(i, x, extent.w, 1) && level(i, y, extent.h, extent.w) &&
                level(i, z, extent.d, extent.h * extent.w);
  }

  DTUNET_HD bool level(int64_t i, int64_t at, int64_t length, int64_t stride) const {
    const float behind = volume[at > 0 ? i - stride : i];
    const float ahead = volume[at < length - 1 ? i + stride : i];
    return std::min(behind, ahead) >= least * volume[i] &&
           std::max(behind, ahead) <= most * volume[i];
  }
};

struct Crowded {
  const uint8_t* mask;
  uint8_t* result;
  Extent extent;
  int radius, least;

  DTUNET_HD void operator()(int64_t z, int64_t y, int64_t x) const {
    const int64_t i = extent.offset(z, y, x);
    result[i] = mask[i] != 0 && has_enough(z, y, x);
  }

  DTUNET_HD bool has_enough(int64_t z, int64_t y, int64_t x) const {
    int count = 0;
    for (int64_t k = begin(z); k < end(z, extent.d) && count < least; ++k) {
      for (int64_t j = begin(y); j < end(y, extent.h); ++j) {
        const uint8_t* row = mask + extent.offset(k, j, 0);
        for (int64_t i = begin(x); i < end(x, extent.w); ++i) count += row[i] != 0;
      }
    }
    return count >= least;
  }

  DTUNET_HD int64_t begin(int64_t at) const { return std::max(at - radius, int64_t{0}); }
  DTUNET_HD int64_t end(int64_t at, int64_t size) const { return std::min(at + radius + 1, size); }
};

}  // namespace

Tensor plateaus(const Tensor& volume, const Tensor& mask, float least, float most) {
  expect_alike(volume, mask);
  const Extent extent = Extent::of(volume);
  Tensor result = Tensor::empty(mask.shape(), DType::u8, mask.device());
  for_each({"plateaus", volume.bytes() + 2 * mask.bytes()}, mask.device(),
           {extent.d, extent.h, extent.w},
           Plateaus{volume.data<float>(), mask.data<uint8_t>(), result.data<uint8_t>(), extent,
                    least, most});
  return result;
}

Tensor crowded(const Tensor& mask, int radius, int least) {
  const Extent extent = Extent::of(mask);
  Tensor result = Tensor::empty(mask.shape(), DType::u8, mask.device());
  for_each({"crowded", 2 * mask.bytes()}, mask.device(), {extent.d, extent.h, extent.w},
           Crowded{mask.data<uint8_t>(), result.data<uint8_t>(), extent, radius, least});
  return result;
}

}  // namespace dtunet::kernels
