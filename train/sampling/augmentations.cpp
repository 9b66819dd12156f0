#include "train/sampling/augmentations.hpp"

#include <numbers>

#include "kernels/vessel/augment/intensity.hpp"
#include "kernels/volume/filters.hpp"
#include "train/sampling/rng.hpp"

namespace dtunet::train {
namespace {

using kernels::Position;

constexpr float kWidestAngle = std::numbers::pi_v<float> / 6;

/// As often below 1 as above.
float factor(Rng& rng, float least, float most) {
  return rng.happens(0.5F) ? rng.between(least, 1) : rng.between(1, most);
}

Position each_between(Rng& rng, float least, float most) {
  return {rng.between(least, most), rng.between(least, most), rng.between(least, most)};
}

}  // namespace

Augmentations Augmentations::random(uint64_t key, std::optional<int> flat_axis) {
  Rng rng(key);
  Augmentations drawn;
  drawn.noise_key = rng.bits();
  if (rng.happens(0.2F)) drawn.angles = each_between(rng, -kWidestAngle, kWidestAngle);
  if (rng.happens(0.2F)) drawn.scales.fill(rng.between(kLeastScale, 1.4F));
  if (rng.happens(0.1F)) drawn.noise = rng.between(0, 0.1F);
  if (rng.happens(0.1F)) drawn.blur = each_between(rng, 0.5F, 1);
  if (rng.happens(0.15F)) drawn.brightness = factor(rng, 0.75F, 1.25F);
  if (rng.happens(0.15F)) drawn.contrast = factor(rng, 0.75F, 1.25F);
  if (rng.happens(0.125F)) drawn.resolution.fill(rng.between(0.5F, 1));
  if (rng.happens(0.1F)) drawn.inverted_gamma = factor(rng, 0.7F, 1.5F);
  if (rng.happens(0.3F)) drawn.gamma = factor(rng, 0.7F, 1.5F);
  if (flat_axis) {
    drawn.angles[(*flat_axis + 1) % 3] = drawn.angles[(*flat_axis + 2) % 3] = 0;
    drawn.scales[*flat_axis] = drawn.resolution[*flat_axis] = 1;
    drawn.blur[*flat_axis] = 0;
  }
  return drawn;
}

Augmentations Augmentations::random_affine(uint64_t key) {
  Rng rng(key);
  Augmentations drawn;
  if (rng.happens(0.4F)) drawn.angles = each_between(rng, -kWidestAngle, kWidestAngle);
  if (rng.happens(0.7F)) {
    drawn.scales.fill(rng.between(kLeastScale, 1.15F));
    drawn.scales[2] = rng.between(drawn.scales[2], 1.3F);  // slices are often thicker
  }
  return drawn;
}

Tensor Augmentations::apply(Tensor image) const {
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
