#include "train/phantom/source.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/device/random.cuh"
#include "kernels/device/random.hpp"
#include "kernels/nn/elementwise.hpp"
#include "kernels/vessel/augment/intensity.hpp"
#include "kernels/volume/maps.hpp"
#include "train/phantom/trees.hpp"
#include "train/sampling/sampler.hpp"
#include "vessel/preprocess/intensity.hpp"

namespace dtunet::train {
namespace {

using models::Modality;
using Scaling = models::IntensityScaling::Kind;

/// A source of one patch a step may be asked for most of a mixed batch while the GPU is busy.
constexpr int64_t kScenesAhead = 16;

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
      paint_(options.device, std::max(batch_.image.size(0), kScenesAhead)) {
  if (backgrounds.empty()) {
    batch_.region = {};  // every label is known
  } else {
    backgrounds_ = background_patches(backgrounds, settings, options);
  }
}

int64_t PhantomSource::first_patch_of(int64_t step) const {
  return step * options_.batch + options_.rank * batch_.image.size(0);
}

PhantomSource::Pending PhantomSource::compose(int64_t number) {
  const kernels::Extent extent = kernels::Extent::of(batch_.image);
  const Modality modality = settings_.modality;
  const uint64_t key = kernels::random_bits(
      kernels::random_key(options_.seed, backgrounds_ ? "painted" : "phantoms"), number);
  // A GPU paints and learns faster than one core grows vessels.
  const bool aside = options_.device.is_cuda();
  const auto policy = aside ? std::launch::async : std::launch::deferred;
  if (!backgrounds_) return {std::async(policy, random_patch, modality, extent, key)};

  backgrounds_->draw(number);
  const Batch& real = backgrounds_->batch();
  const auto [low, high, z_score] = background_range(modality);
  const Batch background{.image = kernels::affine(real.image, high - low, low),
                         .lumen = real.lumen.clone(),
                         .centerline = real.centerline.clone(),
                         .region = real.region.clone(),
                         .map = {}};
  const auto on_host = [&](const Tensor& patch) {
    return patch.reshape(extent.shape()).to(Device::cpu());
  };
  const auto grow = [=, image = on_host(background.image), lumen = on_host(background.lumen)] {
    if (aside) set_cpu_threads(1);
    return random_patch_on(image, lumen, modality, key);
  };
  return {std::async(policy, grow), background};
}

void PhantomSource::prefetch(int64_t step) {
  for (int64_t place = 0; place < batch_.image.size(0); ++place) {
    const int64_t number = first_patch_of(step) + place;
    if (!pending_.contains(number)) pending_[number] = compose(number);
  }
}

void PhantomSource::draw(int64_t step) {
  prefetch(step);
  for (int64_t place = 0; place < batch_.image.size(0); ++place) {
    const auto slot = [=](const Tensor& all) { return all.slice(place, place + 1); };
    auto [patch, real] = std::move(pending_.extract(first_patch_of(step) + place).mapped());
    auto [scene, levels] = patch.get();
    scene.background.image = real.image;
    const Tensor image = paint_(scene, {slot(batch_.lumen), slot(batch_.centerline)});
    kernels::store_image(
        vessel::normalize(image, range_of(settings_, levels)).reshape(slot(batch_.image).shape()),
        {}, slot(batch_.image));
    if (!backgrounds_) continue;
    slot(batch_.region).copy_from(real.region);
    for (const auto label : {&Batch::lumen, &Batch::centerline}) {
      const Tensor painted = slot(batch_.*label);
      painted.copy_from(
          kernels::logical_and(kernels::logical_or(painted, real.*label), real.region));
    }
  }
}

// Erosion by a cross takes a ball's radius times the root of 3.
int PhantomSource::soft_iterations() const {
  return static_cast<int>(std::ceil(kMostPhantomRadius * std::sqrt(3.0F)));
}

}  // namespace dtunet::train
