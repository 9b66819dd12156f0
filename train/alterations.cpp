#include "train/alterations.hpp"

#include <numbers>

#include "kernels/augment/tones.hpp"
#include "kernels/random.cuh"
#include "kernels/volume/filters.hpp"

namespace dtunet::train {
namespace {

using kernels::Position;

class Dice {
 public:
  explicit Dice(uint64_t key) : key_(key) {}

  uint64_t bits() { return kernels::random_bits(key_, throws_++); }
  float between(float least, float most) {
    return least + (most - least) * kernels::random_unit(key_, throws_++);
  }
  bool chance(float probability) { return between(0, 1) < probability; }
  /// As often below 1 as above.
  float factor(float least, float most) {
    return chance(0.5F) ? between(least, 1) : between(1, most);
  }
  Position each_between(float least, float most) {
    return {between(least, most), between(least, most), between(least, most)};
  }

 private:
  uint64_t key_;
  uint64_t throws_ = 0;
};

}  // namespace

Alterations Alterations::random(uint64_t key, std::optional<int> flat_axis) {
  constexpr float kWidestAngle = std::numbers::pi_v<float> / 6;
  Dice dice(key);
  Alterations drawn;
  drawn.noise_key = dice.bits();
  if (dice.chance(0.2F)) drawn.angles = dice.each_between(-kWidestAngle, kWidestAngle);
  if (dice.chance(0.2F)) drawn.scales.fill(dice.between(kLeastScale, 1.4F));
  if (dice.chance(0.1F)) drawn.noise = dice.between(0, 0.1F);
  if (dice.chance(0.1F)) drawn.blur = dice.each_between(0.5F, 1);
  if (dice.chance(0.15F)) drawn.brightness = dice.factor(0.75F, 1.25F);
  if (dice.chance(0.15F)) drawn.contrast = dice.factor(0.75F, 1.25F);
  if (dice.chance(0.125F)) drawn.resolution.fill(dice.between(0.5F, 1));
  if (dice.chance(0.1F)) drawn.inverted_gamma = dice.factor(0.7F, 1.5F);
  if (dice.chance(0.3F)) drawn.gamma = dice.factor(0.7F, 1.5F);
  if (flat_axis) {
    drawn.angles[(*flat_axis + 1) % 3] = drawn.angles[(*flat_axis + 2) % 3] = 0;
    drawn.scales[*flat_axis] = drawn.resolution[*flat_axis] = 1;
    drawn.blur[*flat_axis] = 0;
  }
  return drawn;
}

Tensor Alterations::apply(Tensor image) const {
  if (noise != 0) kernels::add_gaussian_noise(image, noise, noise_key);
  image = kernels::blurred(std::move(image), blur);
  if (brightness != 1) kernels::scale_brightness(image, brightness);
  if (contrast != 1) kernels::scale_contrast(image, contrast);
  image = kernels::coarsened(std::move(image), resolution);
  if (inverted_gamma != 1) kernels::apply_gamma(image, inverted_gamma, true);
  if (gamma != 1) kernels::apply_gamma(image, gamma, false);
  return image;
}

std::optional<int> flat_axis(kernels::Extent volume, kernels::Extent patch,
                             const Position& spacing) {
  constexpr int kFlatRatio = 3;
  const std::array shown{std::min(volume.d, patch.d), std::min(volume.h, patch.h),
                         std::min(volume.w, patch.w)};
  const auto [fewest, most] = std::ranges::minmax_element(shown);
  if (*most > kFlatRatio * *fewest) return fewest - shown.begin();
  const auto [finest, coarsest] = std::ranges::minmax_element(spacing);
  if (*coarsest > kFlatRatio * *finest) return coarsest - spacing.begin();
  return std::nullopt;
}

}  // namespace dtunet::train
