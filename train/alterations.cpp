#include "train/alterations.hpp"

#include <numbers>

#include "kernels/augment/tones.hpp"
#include "kernels/volume/filters.hpp"
#include "train/chance.hpp"

namespace dtunet::train {
namespace {

using kernels::Position;

constexpr float kWidestAngle = std::numbers::pi_v<float> / 6;

/// As often below 1 as above.
float factor(Chance& chance, float least, float most) {
  return chance.happens(0.5F) ? chance.between(least, 1) : chance.between(1, most);
}

Position each_between(Chance& chance, float least, float most) {
  return {chance.between(least, most), chance.between(least, most), chance.between(least, most)};
}

}  // namespace

Alterations Alterations::random(uint64_t key, std::optional<int> flat_axis) {
  Chance chance(key);
  Alterations drawn;
  drawn.noise_key = chance.bits();
  if (chance.happens(0.2F)) drawn.angles = each_between(chance, -kWidestAngle, kWidestAngle);
  if (chance.happens(0.2F)) drawn.scales.fill(chance.between(kLeastScale, 1.4F));
  if (chance.happens(0.1F)) drawn.noise = chance.between(0, 0.1F);
  if (chance.happens(0.1F)) drawn.blur = each_between(chance, 0.5F, 1);
  if (chance.happens(0.15F)) drawn.brightness = factor(chance, 0.75F, 1.25F);
  if (chance.happens(0.15F)) drawn.contrast = factor(chance, 0.75F, 1.25F);
  if (chance.happens(0.125F)) drawn.resolution.fill(chance.between(0.5F, 1));
  if (chance.happens(0.1F)) drawn.inverted_gamma = factor(chance, 0.7F, 1.5F);
  if (chance.happens(0.3F)) drawn.gamma = factor(chance, 0.7F, 1.5F);
  if (flat_axis) {
    drawn.angles[(*flat_axis + 1) % 3] = drawn.angles[(*flat_axis + 2) % 3] = 0;
    drawn.scales[*flat_axis] = drawn.resolution[*flat_axis] = 1;
    drawn.blur[*flat_axis] = 0;
  }
  return drawn;
}

Alterations Alterations::random_affine(uint64_t key) {
  Chance chance(key);
  Alterations drawn;
  if (chance.happens(0.4F)) drawn.angles = each_between(chance, -kWidestAngle, kWidestAngle);
  if (chance.happens(0.7F)) {
    drawn.scales.fill(chance.between(kLeastScale, 1.15F));
    drawn.scales[2] = chance.between(drawn.scales[2], 1.3F);  // slices are often thicker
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
