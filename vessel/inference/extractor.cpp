#include "vessel/inference/extractor.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/nn/elementwise.hpp"
#include "kernels/topology/components.hpp"
#include "kernels/volume/accumulate.hpp"
#include "kernels/volume/crop.hpp"
#include "kernels/volume/distance.hpp"
#include "kernels/volume/filters.hpp"
#include "kernels/volume/maps.hpp"
#include "models/network.hpp"
#include "vessel/inference/gaps.hpp"
#include "vessel/inference/plausibility.hpp"
#include "vessel/preprocess/workspace.hpp"

namespace dtunet::vessel {
namespace {

constexpr float kCenterlineThreshold = 0.5F;

SlidingWindows windows_for(const models::Model& model, const ExtractOptions& options) {
  const models::Settings& settings = model.settings;
  const bool both = options.network_centerline;
  if (both && !has_two_outputs(settings.architecture.kind)) {
    fail("a {} model has no centerline output; leave --centerline out, or use a cascade or DTUNet",
         name_of(settings.architecture.kind));
  }
  layers::Parameters parameters(model.weights, options.precision, options.device);
  const kernels::Extent window{settings.window[0], settings.window[1], settings.window[2]};
  return {[network = make_network(parameters, settings.architecture), both](const Tensor& patches) {
            return autograd::values_of(
                network(patches, both ? models::Outputs::all : models::Outputs::first));
          },
          {window, options.overlap.value_or(settings.overlap), options.mirror,
           SlidingWindows::best_batch(window, options.device), both ? 2 : 1},
          options.precision,
          options.device};
}

void expect_ensemble(std::span<const models::Model> models) {
  if (models.empty()) fail("an ensemble needs at least one model");
  const models::Settings& first = models.front().settings;
  for (const models::Model& model : models) {
    const models::Settings& other = model.settings;
    if (other.modality != first.modality || other.target != first.target) {
      fail(
          "a model for the {} in {} cannot be averaged with one for the {} in {}; give models of "
          "one modality and target",
          name_of(first.target), name_of(first.modality), name_of(other.target),
          name_of(other.modality));
    }
  }
}

bool has_seeds(const models::Settings& settings) {
  return settings.seed_threshold > settings.threshold;
}

Tensor part_of(const Tensor& volume, const kernels::Box& box, Device device) {
  return volume.defined() ? kernels::crop(volume, box).to(device) : volume;
}

/// Resampling would blur a line of one voxel away, so it travels as a band that is thinned later.
Tensor band_around(const Tensor& centerline_probability, const WorkingGrid& working) {
  const Tensor line = kernels::threshold(centerline_probability, kCenterlineThreshold);
  const auto radius = static_cast<float>(std::clamp(std::cbrt(working.density()), 1.5, 15.0));
  return kernels::convert(kernels::dilate(line, radius), DType::f32);
}

/// The windows to start with, as a mask in their order.
Tensor where_to_look(const Tensor& input, const Framing& framing,
                     const models::Settings& settings) {
  if (!framing.levels)
    return framing.working.mask_from(
        part_of(framing.signal, framing.working.box(), input.device()));
  // No vessel is darker than brain.
  const auto& [kind, low, high] = settings.intensity;
  const double least = kind == models::IntensityScaling::Kind::blood ? 0.1 : 0.8;
  const Tensor allowed = part_of(framing.allowed, framing.working.box(), input.device());
  return kernels::threshold(input, static_cast<float>((least - low) / (high - low)),
                            allowed.defined() ? framing.working.mask_from(allowed) : allowed);
}

}  // namespace

struct Extractor::Prediction {
  std::vector<Tensor> probabilities;  // of each output, on the voxels of `box`; elsewhere 0
  Tensor seeds;                       // there too: where a model is sure, if they ask for that
  kernels::Box box;
  double density;  // the network's voxels for each of the scan's
};

/// On the canonical grid.
struct Extractor::Segmentation {
  Tensor lumen;
  Tensor line{};         // the network's own, if that was asked for
  Tensor probability{};  // if the graph needs it
};

Extractor::Member::Member(const models::Model& model, const ExtractOptions& options)
    : settings(model.settings), windows(windows_for(model, options)) {}

Extractor::Extractor(const models::Model& model, const ExtractOptions& options)
    : Extractor(std::span(&model, 1), options) {}

Extractor::Extractor(std::span<const models::Model> models, const ExtractOptions& options)
    : options_(options) {
  expect_ensemble(models);
  for (const models::Model& model : models) members_.emplace_back(model, options);
}

Extraction Extractor::operator()(const Tensor& scan, const io::Grid& grid, const Tensor& mask,
                                 Stopwatch& clock, const Progress& progress) {
  const Device workspace = workspace_for(scan.count(), options_.device, holds_two_volumes());
  const Orientation orientation(grid);
  Tensor image = orientation.to_canonical(scan.to(workspace));

  Preprocessor preprocessor(orientation.grid(),
                            mask.defined() ? orientation.to_canonical(mask.to(workspace)) : mask,
                            options_.brain_mask);
  const Framing framing = preprocessor.frame(image, settings());
  Extraction result;
  result.facts.mask = framing.mask;
  result.facts.intensity_range = {framing.range.low, framing.range.high};
  if (options_.graph) {
    result.searched = framing.space ? on_grid_of(image, framing.space->brain) : framing.allowed;
  }
  // A model with other intensities may be meant for another organ.
  std::optional<Plausibility> plausibility;
  if (framing.levels && !options_.force) {
    const bool mr = settings().modality == models::Modality::mr;
    plausibility.emplace(image, orientation.grid(), mr ? framing.levels : std::nullopt);
  }
  clock.lap("mask");

  Prediction prediction =
      members_.size() == 1
          ? predict(members_.front(), std::move(image), framing, result.facts, progress)
          : average(std::exchange(image, {}), preprocessor, result.facts, progress);
  clock.lap("network");
  Segmentation found =
      segment(std::exchange(prediction, {}), framing, orientation.grid(), result.facts);
  if (plausibility) plausibility->expect(found.lumen, result.facts.lumen_voxels);
  if (options_.graph && framing.space)
    result.searched = kernels::logical_or(result.searched, found.lumen);
  for (Tensor* volume : {&found.lumen, &found.line, &found.probability, &result.searched}) {
    if (volume->defined()) *volume = orientation.from_canonical(*volume);
  }
  const Tensor& lumen = found.lumen;
  const Tensor centerline =
      skeleton(found.line.defined() ? found.line : lumen, grid, options_.thinning);
  result.facts.centerline_voxels = kernels::count_foreground(centerline);
  const Device destination = options_.results_on_cpu ? Device::cpu() : lumen.device();
  result.lumen = lumen.to(destination);
  result.centerline = centerline.to(destination);
  result.searched = result.searched.to(destination);
  clock.lap("thin");
  if (!options_.graph) return result;
  const bool reusable = options_.thinning == Thinning::parallel;
  result.graph = build_graph(lumen, found.line, found.probability, grid, *options_.graph,
                             reusable ? centerline : Tensor());
  clock.lap("graph");
  return result;
}

Extractor::Segmentation Extractor::segment(const Prediction& prediction, const Framing& framing,
                                           const io::Grid& grid, ExtractionFacts& facts) const {
  const auto& [probabilities, seeds, box, density] = prediction;
  const Tensor& probability = probabilities.front();
  const kernels::Extent whole{grid.size[2], grid.size[1], grid.size[0]};
  const Tensor allowed = part_of(framing.allowed, box, probability.device());
  Tensor lumen = kernels::threshold(probability, static_cast<float>(settings().threshold), allowed);
  const auto keep_touching = [&](const Tensor& mask) {
    lumen = kernels::components_touching(lumen, mask, kernels::Connectivity::corners);
  };
  std::optional<VesselSpace> space;
  if (framing.space) {
    space = framing.space->part(box, whole);
    lumen = kernels::logical_and(
        lumen, on_grid_of(probability, kernels::logical_or(space->cavity, space->reach_of(lumen))));
  }
  if (seeds.defined()) keep_touching(seeds);
  if (settings().bridge_threshold > 0) {
    lumen = close_gaps(lumen, probability, grid.spacing(),
                       static_cast<float>(settings().bridge_threshold));
    if (allowed.defined()) lumen = kernels::logical_and(lumen, allowed);
  }
  // Only now, or a gap would cut a carotid off from the brain.
  Tensor starts;
  if (space) starts = space->starts_of(lumen);
  if (framing.inner_head) starts = coarse_part(framing.inner_head->deep, box, whole);
  if (starts.defined())
    keep_touching(
        kernels::logical_and(seeds.defined() ? seeds : lumen, on_grid_of(probability, starts)));
  // Thinning would turn each enclosed hole into a shell.
  if (settings().fill_cavities) lumen = kernels::fill_cavities(lumen);
  const kernels::Components kept = kernels::remove_small_components(
      lumen, std::llround(static_cast<double>(settings().least_component_voxels) / density));
  facts.components = kept.count;
  facts.lumen_voxels = kept.voxels;
  Segmentation found{kernels::uncrop(kept.mask, box, whole)};
  if (options_.network_centerline) {
    const Tensor line = kernels::threshold(probabilities.back(), kCenterlineThreshold, kept.mask);
    found.line = kernels::uncrop(kernels::fill_cavities(line), box, whole);
  }
  if (options_.graph && options_.graph->bridge_gaps)
    found.probability = kernels::uncrop(probability, box, whole);
  return found;
}

Extractor::Prediction Extractor::predict(Member& member, Tensor image, const Framing& framing,
                                         ExtractionFacts& facts, const Progress& progress) const {
  const WorkingGrid& working = framing.working;
  const kernels::Extent whole = kernels::Extent::of(image);
  image = framing.input(std::move(image), workspace_for(working.extent().voxels(), options_.device,
                                                        holds_two_volumes()));
  Tensor first;
  SlidingWindows::Onward onward;
  if (framing.space) {
    VesselSpace space = framing.space->part(working.box(), whole);
    for (Tensor* mask : {&space.cavity, &space.surroundings, &space.candidates})
      *mask = WorkingGrid::in_other_order(*mask);
    first = space.candidates;
    onward = [space](const Tensor& found) { return space.reach_of(found); };
  } else if (framing.inner_head) {
    first =
        WorkingGrid::in_other_order(coarse_part(framing.inner_head->outer, working.box(), whole));
  } else {
    first = where_to_look(image, framing, member.settings);
  }
  auto [probabilities, windows, skipped] =
      member.windows.predict(image, std::exchange(first, {}), progress, onward);
  image = {};
  facts.resampled |= working.resamples();
  facts.windows += windows;
  facts.skipped_windows += skipped;
  // Noise leaves twigs on a wall and pinholes in a sinus, and each would become a line.
  std::array<float, 3> sigmas{};
  for (int axis = 0; axis < 3; ++axis) {
    // Interpolating a coarse axis has smoothed it already. The windows' axes are in reverse order.
    const bool interpolated = member.settings.clamps_spacing &&
                              working.extent().shape()[axis] > working.box().extent.shape()[axis];
    sigmas[2 - axis] = interpolated ? 0 : static_cast<float>(member.settings.smoothing_voxels);
  }
  probabilities.front() = kernels::blurred(std::move(probabilities.front()), sigmas);
  if (options_.network_centerline && working.resamples())
    probabilities.back() = band_around(probabilities.back(), working);
  for (Tensor& probability : probabilities) probability = working.to_cropped(probability);
  const auto seed = static_cast<float>(member.settings.seed_threshold);
  return {probabilities,
          has_seeds(member.settings) ? kernels::threshold(probabilities.front(), seed) : Tensor(),
          working.box(), working.density()};
}

Extractor::Prediction Extractor::average(const Tensor& image, Preprocessor& preprocessor,
                                         ExtractionFacts& facts, const Progress& progress) {
  const Device device = image.device();
  const int64_t count = std::ssize(members_);
  const bool seeded = std::ranges::any_of(members_, has_seeds, &Member::settings);
  Prediction mean{std::vector<Tensor>(options_.network_centerline ? 2 : 1),
                  seeded ? Tensor::zeros(image.shape(), DType::u8, device) : Tensor(),
                  {0, 0, 0, kernels::Extent::of(image)},
                  1};
  for (Tensor& sum : mean.probabilities) sum = Tensor::zeros(image.shape(), DType::f32, device);
  for (int64_t index = 0; index < count; ++index) {
    Member& member = members_[index];
    const Framing framing = preprocessor.frame(image, member.settings);
    auto [probabilities, seeds, box, density] =
        predict(member, image, framing, facts, [&](int64_t done, int64_t total) {
          if (progress) progress(index * total + done, count * total);
        });
    // The mean is less sure than its members, so each gives its own seeds.
    if (mean.seeds.defined()) {
      if (!seeds.defined())
        seeds = kernels::threshold(probabilities.front(),
                                   static_cast<float>(member.settings.threshold));
      mean.seeds =
          kernels::logical_or(mean.seeds, kernels::uncrop(seeds.to(device), box, mean.box.extent));
    }
    const Tensor& allowed = framing.allowed;
    for (size_t output = 0; output < probabilities.size(); ++output) {
      Tensor probability = std::exchange(probabilities[output], {}).to(device);
      if (allowed.defined())
        probability = kernels::masked(probability, kernels::crop(allowed, box));
      kernels::accumulate(mean.probabilities[output], probability, box,
                          1 / static_cast<float>(count));
    }
    if (index == 0) mean.density = density;
  }
  return mean;
}

}  // namespace dtunet::vessel
