#include "train/phantom/source.hpp"

#include <cmath>

#include "kernels/augment/tones.hpp"
#include "kernels/nn/elementwise.hpp"
#include "kernels/random.cuh"
#include "kernels/random.hpp"
#include "kernels/volume/maps.hpp"
#include "train/phantom/trees.hpp"
#include "train/sampler.hpp"
#include "vessel/intensity.hpp"

namespace dtunet::train {
namespace {

using models::Modality;
using Scaling = models::IntensityScaling::Kind;

/// In the painter's units, and so wide that nothing is clipped before it is painted on.
vessel::IntensityRange background_range(Modality modality) {
  if (modality == Modality::ct) return {-1024, 3072};
  return {0, 16 * kMrBrain};
}

/// One patch a step, whose 0 and 1 are the ends of `background_range`.
std::unique_ptr<PatchSource> background_patches(const std::vector<Case>& cases,
                                                models::Settings settings, SamplerOptions options) {
  const auto [low, high, z_score] = background_range(settings.modality);
  settings.intensity =
      settings.modality == Modality::ct
          ? models::IntensityScaling{Scaling::fixed, low, high}
          : models::IntensityScaling{Scaling::tissue, low / kMrBrain, high / kMrBrain};
  settings.brain_mask = settings.clamps_spacing = false;
  options = options.one_patch_a_step();
  options.seed = kernels::random_key(options.seed, "backgrounds");
  options.augmentation = Augmentation::affine;
  options.line = LineTarget::thin;
  options.precision = DType::f32;
  return std::make_unique<Sampler>(cases, settings, options);
}

/// Percentiles would need the whole scan, so they are taken to lie where they do in most.
vessel::IntensityRange range_of(const models::Settings& settings, const vessel::Levels& levels) {
  models::IntensityScaling scaling = settings.intensity;
  if (scaling.kind == Scaling::fixed)
    return {static_cast<float>(scaling.low), static_cast<float>(scaling.high)};
  if (!scaling.is_relative())
    scaling = models::Settings::for_painted_vessels(settings.modality).intensity;
  return {levels.at(scaling.low), levels.at(scaling.high)};
}

}  // namespace

PhantomSource::PhantomSource(const models::Settings& settings, const SamplerOptions& options,
                             const std::vector<Case>& backgrounds)
    : settings_(settings),
      options_(options),
      batch_(blank_batch(settings, options)),
      paint_(options.device, batch_.image.size(0)) {
  if (backgrounds.empty()) {
    batch_.region = {};  // every label is known
  } else {
    backgrounds_ = background_patches(backgrounds, settings, options);
  }
}

RandomPatch PhantomSource::compose(int64_t number) {
  const kernels::Extent extent = kernels::Extent::of(batch_.image);
  const uint64_t key = kernels::random_bits(
      kernels::random_key(options_.seed, backgrounds_ ? "painted" : "phantoms"), number);
  if (!backgrounds_) return random_patch(settings_.modality, extent, key);

  backgrounds_->draw(number);
  const Batch& real = backgrounds_->batch();
  const auto [low, high, z_score] = background_range(settings_.modality);
  return random_patch_on(kernels::affine(real.image, high - low, low).reshape(extent.shape()),
                         real.lumen.reshape(extent.shape()), settings_.modality, key);
}

void PhantomSource::draw(int64_t step) {
  const int64_t own = batch_.image.size(0);
  const int64_t first = step * options_.batch + options_.rank * own;
  for (int64_t place = 0; place < own; ++place) {
    const auto slot = [=](const Tensor& all) { return all.slice(place, place + 1); };
    const auto [scene, levels] = compose(first + place);
    const Tensor image = paint_(scene, {slot(batch_.lumen), slot(batch_.centerline)});
    kernels::store_image(
        vessel::normalise(image, range_of(settings_, levels)).reshape(slot(batch_.image).shape()),
        {}, slot(batch_.image));
    if (!backgrounds_) continue;
    const Batch& real = backgrounds_->batch();
    slot(batch_.region).copy_from(real.region);
    for (const auto label : {&Batch::lumen, &Batch::centerline}) {
      const Tensor painted = slot(batch_.*label);
      painted.copy_from(kernels::both(kernels::either(painted, real.*label), real.region));
    }
  }
}

// Erosion by a cross takes a ball's radius times the root of 3.
int PhantomSource::soft_iterations() const {
  return static_cast<int>(std::ceil(kMostPhantomRadius * std::sqrt(3.0F)));
}

}  // namespace dtunet::train
