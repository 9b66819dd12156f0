#include <cmath>
#include <functional>

#include "kernels/device/for_each.cuh"
#include "kernels/runtime/expect.hpp"
#include "kernels/volume/maps.hpp"

namespace dtunet::kernels {
namespace {

struct Threshold {
  const float* volume;
  const uint8_t* within;
  uint8_t* mask;
  float above;

  DTUNET_HD void operator()(int64_t i) const {
    mask[i] = (volume[i] > above) & (within == nullptr || within[i] != 0);
  }
};

struct InRange {
  const float* volume;
  uint8_t* mask;
  float least, most;

  DTUNET_HD void operator()(int64_t i) const {
    mask[i] = (volume[i] >= least) & (volume[i] <= most);
  }
};

template <class Operation>
struct Combine {
  const uint8_t* a;
  const uint8_t* b;
  uint8_t* result;

  DTUNET_HD void operator()(int64_t i) const { result[i] = Operation{}(a[i] != 0, b[i] != 0); }
};

template <class Operation>
Tensor combine(const Tensor& a, const Tensor& b) {
  expect_alike(a, b);
  Tensor result = Tensor::empty(a.shape(), DType::u8, a.device());
  for_each({"combine_masks", 3 * a.bytes()}, a.device(), {a.count()},
           Combine<Operation>{a.data<uint8_t>(), b.data<uint8_t>(), result.data<uint8_t>()});
  return result;
}

struct Masked {
  const float* volume;
  const uint8_t* mask;
  float* result;

  DTUNET_HD void operator()(int64_t i) const {
    const float value = volume[i];
    result[i] = mask[i] != 0 ? value : 0.0F;
  }
};

struct RescaleToUnit {
  const float* volume;
  float* result;
  float low, width;

  DTUNET_HD void operator()(int64_t i) const {
    const float value = volume[i];
    const float clipped = std::min(std::max((value - low) / width, 0.0F), 1.0F);
    result[i] = std::isfinite(value) ? clipped : 0.0F;
  }
};

struct EveryNth {
  const float* values;
  float* sample;
  int64_t stride;

  DTUNET_HD void operator()(int64_t i) const { sample[i] = values[i * stride]; }
};

}  // namespace

Tensor threshold(const Tensor& volume, float above, const Tensor& within_mask) {
  if (within_mask.defined()) expect_alike(volume, within_mask);
  Tensor mask = Tensor::empty(volume.shape(), DType::u8, volume.device());
  for_each(
      {"threshold", volume.bytes() + within_mask.bytes() + mask.bytes()}, volume.device(),
      {volume.count()},
      Threshold{volume.data<float>(), within_mask.data<uint8_t>(), mask.data<uint8_t>(), above});
  return mask;
}

Tensor in_range(const Tensor& volume, float least, float most) {
  Tensor mask = Tensor::empty(volume.shape(), DType::u8, volume.device());
  for_each({"in_range", volume.bytes() + mask.bytes()}, volume.device(), {volume.count()},
           InRange{volume.data<float>(), mask.data<uint8_t>(), least, most});
  return mask;
}

Tensor logical_and(const Tensor& a, const Tensor& b) { return combine<std::bit_and<>>(a, b); }

Tensor logical_or(const Tensor& a, const Tensor& b) { return combine<std::bit_or<>>(a, b); }

Tensor logical_and_not(const Tensor& a, const Tensor& b) { return combine<std::greater<>>(a, b); }

Tensor masked(const Tensor& volume, const Tensor& mask) {
  expect_alike(volume, mask);
  Tensor result = Tensor::empty(volume.shape(), DType::f32, volume.device());
  for_each({"masked", 2 * volume.bytes() + mask.bytes()}, volume.device(), {volume.count()},
           Masked{volume.data<float>(), mask.data<uint8_t>(), result.data<float>()});
  return result;
}

Tensor rescale_to_unit(const Tensor& volume, float low, float high) {
  Tensor result = Tensor::empty(volume.shape(), DType::f32, volume.device());
  for_each({"rescale_to_unit", 2 * volume.bytes()}, volume.device(), {volume.count()},
           RescaleToUnit{volume.data<float>(), result.data<float>(), low, high - low});
  return result;
}

Tensor every_nth(const Tensor& values, int64_t stride) {
  Tensor sample = Tensor::empty({ceil_div(values.count(), stride)}, DType::f32, values.device());
  for_each({"every_nth", 2 * sample.bytes()}, values.device(), {sample.count()},
           EveryNth{values.data<float>(), sample.data<float>(), stride});
  return sample;
}

}  // namespace dtunet::kernels
