#include "train/phantom/source.hpp"

#include <cmath>

#include "kernels/augment/tones.hpp"
#include "kernels/random.hpp"
#include "kernels/volume/maps.hpp"
#include "train/phantom/patch.hpp"
#include "train/phantom/trees.hpp"

namespace dtunet::train {

PhantomSource::PhantomSource(const models::Settings& settings, const SamplerOptions& options)
    : settings_(settings),
      options_(options),
      batch_(blank_batch(settings, options)),
      paint_(options.device, batch_.image.size(0)) {
  batch_.region = {};  // every label is known
}

void PhantomSource::draw(int64_t step) {
  const int64_t own = batch_.image.size(0);
  const int64_t first = step * options_.batch + options_.rank * own;
  const uint64_t seed = kernels::random_key(options_.seed, "phantoms");
  const models::IntensityScaling& scaling = settings_.intensity;
  // Percentiles would need the whole scan, so MR is painted about as they would scale it.
  const bool fixed = scaling.kind == models::IntensityScaling::Kind::fixed;
  for (int64_t place = 0; place < own; ++place) {
    const auto slot = [=](const Tensor& all) { return all.slice(place, place + 1); };
    const Tensor image = paint_(random_patch(settings_.modality, kernels::Extent::of(batch_.image),
                                             kernels::random_bits(seed, first + place)),
                                {slot(batch_.lumen), slot(batch_.centerline)});
    const Tensor scaled =
        kernels::rescale_to_unit(image, static_cast<float>(fixed ? scaling.low : 0),
                                 static_cast<float>(fixed ? scaling.high : 1));
    kernels::store_image(scaled.reshape(slot(batch_.image).shape()), {}, slot(batch_.image));
  }
}

// Erosion by a cross takes a ball's radius times the root of 3.
int PhantomSource::soft_iterations() const {
  return static_cast<int>(std::ceil(kMostPhantomRadius * std::sqrt(3.0F)));
}

}  // namespace dtunet::train
