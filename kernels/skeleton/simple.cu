// Binarization of the probabilities before thinning, and its backward pass.
//
// With noise L, the published sigmoid(logit p + 0.33 L) is p g / (p g + 1 - p) for g = exp(0.33 L),
// a factor on the odds. That form needs no logarithm of p, so 0 and 1 are no special cases.

#include <algorithm>
#include <cmath>
#include <cstring>

#include "kernels/device/for_each.cuh"
#include "kernels/device/random.cuh"
#include "kernels/nn/elementwise.hpp"
#include "kernels/nn/probabilities.hpp"
#include "kernels/runtime/expect.hpp"
#include "kernels/skeleton/simple.hpp"
#include "kernels/skeleton/simple_subfields.hpp"

namespace dtunet::kernels {
namespace {

constexpr float kNoiseScale = 0.33F;
/// With 24 random bits, 1 / kGainBound < g < kGainBound, which is just over 2^(25 * 0.33).
constexpr float kGainBound = 305;

DTUNET_HD float noise_gain(int64_t key, int64_t voxel) {
  constexpr float kHalfStep = 0x1p-25F;  // keeps both ends off zero
  const float unit = random_unit(key, voxel);
  return std::pow((unit + kHalfStep) / (1 - unit - kHalfStep), kNoiseScale);
}

template <bool Noisy>
struct Binarise {
  const float* probability;
  const int64_t* keys;
  uint8_t* mask;
  int64_t voxels;
  uint8_t foreground;

  DTUNET_HD void operator()(int64_t n, int64_t voxel) const {
    const float p = probability[n * voxels + voxel];
    // A trained network leaves few voxels in doubt, and only those pay for the noise.
    const bool in_doubt = Noisy && p * kGainBound > 1 - p && p < (1 - p) * kGainBound;
    const float gain = in_doubt ? noise_gain(keys[n], voxel) : 1;
    mask[n * voxels + voxel] = foreground * (p * gain > 1 - p);
  }
};

/// 2^-count, or 0 below the normal numbers.
DTUNET_HD float halved(int count) {
  const int32_t bits = std::max(127 - count, 0) << 23;
  float value = 0;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

template <bool Noisy>
struct PassGradient {
  const float* dy;
  const uint8_t* halvings;
  const float* probability;
  const int64_t* keys;
  float* dx;
  int64_t voxels;

  DTUNET_HD void operator()(int64_t n, int64_t voxel) const {
    const int64_t i = n * voxels + voxel;
    float slope = halved(halvings[i]);
    if constexpr (Noisy) {
      const float gain = noise_gain(keys[n], voxel);
      const float total = probability[i] * gain + (1 - probability[i]);
      slope *= gain / (total * total);
    }
    dx[i] = dy[i] * slope;
  }
};

template <class Body>
void with_noise(const Tensor& keys, Body body) {
  keys.defined() ? body(std::true_type{}) : body(std::false_type{});
}

void expect_batch(std::string_view argument, const Tensor& tensor, DType dtype) {
  expect_activations(argument, tensor);
  Shape one_channel = tensor.shape();
  one_channel.back() = 1;
  expect_tensor(argument, tensor, one_channel, dtype, tensor.device());
  expect_voxels(Extent::of(tensor));
}

Tensor after_iterations(Subfields subfields, int iterations) {
  expect_within("the skeleton's iterations", iterations, 1, kMostSimpleIterations);
  for (int i = 0; i < iterations; ++i) subfields.iterate();
  return subfields.mask();
}

}  // namespace

Tensor simple_skeleton_of_mask(const Tensor& mask, SimpleTest test, int iterations) {
  expect_batch("the mask to skeletonise", mask, DType::u8);
  return after_iterations({mask, test}, iterations);
}

Tensor final_simple_skeleton(const Tensor& mask, SimpleTest test) {
  expect_batch("the mask to skeletonise", mask, DType::u8);
  Subfields subfields(mask, test);
  for (;;) {
    const Tensor changed = Tensor::zeros({1}, DType::i32, mask.device());
    subfields.iterate(changed);
    if (changed.to_vector<int32_t>()[0] == 0) return subfields.mask();
  }
}

SimpleSkeleton simple_skeleton(const Tensor& probability, SimpleTest test, int iterations,
                               const Tensor& noise_keys, bool for_gradient) {
  expect_batch("the probabilities to skeletonise", probability, DType::f32);
  const Device device = probability.device();
  const int64_t samples = probability.size(0);
  const int64_t voxels = Extent::of(probability).voxels();
  if (noise_keys.defined()) expect_tensor("noise_keys", noise_keys, {samples}, DType::i64, device);
  expect_probabilities("the probabilities to skeletonise", probability);

  // Foreground that stays is halved once an iteration, so the mask can start as those counts.
  const Tensor mask = Tensor::empty(probability.shape(), DType::u8, device);
  const auto foreground = static_cast<uint8_t>(std::min(iterations, int{kHalvedToNothing}));
  with_noise(noise_keys, [&](auto noisy) {
    for_each({"binarise", probability.bytes() + mask.bytes()}, device, {samples, voxels},
             Binarise<decltype(noisy)::value>{probability.data<float>(), noise_keys.data<int64_t>(),
                                              mask.data<uint8_t>(), voxels, foreground});
  });
  const Tensor halvings = for_gradient ? mask : Tensor();
  const Tensor skeleton = after_iterations({mask, test, halvings}, iterations);

  return {convert(skeleton, DType::f32), halvings};
}

Tensor simple_skeleton_backward(const Tensor& dy, const Tensor& halvings, const Tensor& probability,
                                const Tensor& noise_keys) {
  expect_tensor("the skeleton's gradient", dy, halvings.shape(), DType::f32, halvings.device());
  Tensor dx = Tensor::empty(dy.shape(), DType::f32, dy.device());
  const int64_t voxels = Extent::of(dy).voxels();
  with_noise(noise_keys, [&](auto noisy) {
    for_each({"simple_skeleton_backward", 2 * dy.bytes() + halvings.bytes() + probability.bytes()},
             dy.device(), {dy.size(0), voxels},
             PassGradient<decltype(noisy)::value>{
                 dy.data<float>(), halvings.data<uint8_t>(), probability.data<float>(),
                 noise_keys.data<int64_t>(), dx.data<float>(), voxels});
  });
  return dx;
}

}  // namespace dtunet::kernels
