#include "kernels/vessel/augment/deformation.hpp"

#include <numbers>

#include "kernels/device/random.cuh"

namespace dtunet::kernels {
namespace {

constexpr float kRippleMeanSquare = 8.0F / 15;

// Both grow with the shift, so that no size of deformation is steep enough to fold the volume.
constexpr float kShortestWaveInSizes = 28;
constexpr float kFadingDepthInShifts = 4;

/// Uniform on a sphere, from two numbers in [0, 1).
Position on_sphere(float radius, float height, float turn) {
  const float z = 2 * height - 1;
  const float across = radius * std::sqrt(1 - z * z);
  const float angle = 2 * std::numbers::pi_v<float> * turn;
  return {radius * z, across * std::sin(angle), across * std::cos(angle)};
}

}  // namespace

Deformation::Deformation(Extent volume, float size, uint64_t key)
    : last_{static_cast<float>(volume.d - 1), static_cast<float>(volume.h - 1),
            static_cast<float>(volume.w - 1)},
      volume_(volume) {
  const float amplitude = size / std::sqrt(kWaves * kRippleMeanSquare);
  for (int i = 0; i < kWaves; ++i) {
    const auto random = [&](int which) { return random_unit(random_bits(key, i), which); };
    const float length = kShortestWaveInSizes * std::max(size, 1.0F) * (1 + random(0));
    waves_[i] = {on_sphere(1 / length, random(1), random(2)), random(3),
                 on_sphere(amplitude, random(4), random(5))};
  }
  for (int axis = 0; axis < 3; ++axis) {
    fading_[axis] = 1 / (kFadingDepthInShifts * std::max(most_shift(axis), 1.0F));
  }
}

float Deformation::most_shift(int axis) const {
  float sum = 0;
  for (const Wave& wave : waves_) sum += std::abs(wave.amplitude[axis]);
  return sum;
}

Extent Deformation::reach() const {
  const auto along = [&](int axis) { return static_cast<int64_t>(std::ceil(most_shift(axis))); };
  return {along(0), along(1), along(2)};
}

}  // namespace dtunet::kernels
