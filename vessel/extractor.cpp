#include "vessel/extractor.hpp"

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
#include "vessel/brain_mask.hpp"
#include "vessel/intensity.hpp"
#include "vessel/working_grid.hpp"
#include "vessel/workspace.hpp"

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

Tensor part_of(const Tensor& volume, const kernels::Box& box, Device device) {
  return volume.defined() ? kernels::crop(volume, box).to(device) : volume;
}

/// Resampling would blur a line of one voxel away, so it travels as a band that is thinned later.
Tensor band_around(const Tensor& centerline_probability, const WorkingGrid& working) {
  const Tensor line = kernels::threshold(centerline_probability, kCenterlineThreshold);
  const auto radius = static_cast<float>(std::clamp(std::cbrt(working.density()), 1.5, 15.0));
  return kernels::convert(kernels::dilate(line, radius), DType::f32);
}

}  // namespace

const char* name_of(MaskKind kind) {
  constexpr const char* kNames[] = {"none", "given", "brain", "no_skull", "atlas"};
  return kNames[static_cast<int>(kind)];
}

/// What is known of a canonical scan besides its voxels.
struct Extractor::Scene {
  /// The voxels that may be vessel; absent if all may.
  Tensor allowed_by(const models::Settings& settings) const {
    return given_mask.defined() || !settings.brain_mask ? given_mask : brain.mask;
  }

  io::Grid grid;
  Tensor given_mask{};
  BrainMask brain{};
};

struct Extractor::Prediction {
  std::vector<Tensor> probabilities;  // of each output, on the voxels of `box`; elsewhere 0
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

  Extraction result;
  Scene scene{orientation.grid()};
  const auto wants_brain = [](const Member& member) { return member.settings.brain_mask; };
  if (mask.defined()) {
    scene.given_mask = orientation.to_canonical(mask.to(workspace));
    result.facts.mask = MaskKind::given;
  } else if (options_.brain_mask && std::any_of(members_.begin(), members_.end(), wants_brain)) {
    scene.brain = brain_mask(image, scene.grid);
    if (settings().brain_mask)
      result.facts.mask = scene.brain.found_skull ? MaskKind::brain : MaskKind::no_skull;
  }
  clock.lap("mask");

  Segmentation found = segment(std::move(image), scene, result.facts, clock, progress);
  if (options_.graph) result.searched = scene.allowed_by(settings());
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

Extractor::Segmentation Extractor::segment(Tensor image, const Scene& scene, ExtractionFacts& facts,
                                           Stopwatch& clock, const Progress& progress) {
  const kernels::Extent whole = kernels::Extent::of(image);
  const auto [probabilities, box, density] =
      members_.size() == 1 ? predict(members_.front(), std::move(image), scene, facts, progress)
                           : average(image, scene, facts, progress);
  clock.lap("network");

  const Tensor& probability = probabilities.front();
  Tensor lumen =
      kernels::threshold(probability, static_cast<float>(settings().threshold),
                         part_of(scene.allowed_by(settings()), box, probability.device()));
  // The mean of several models is less sure than any that the seed threshold was chosen for.
  if (members_.size() == 1 && settings().seed_threshold > settings().threshold) {
    const Tensor seeds =
        kernels::threshold(probability, static_cast<float>(settings().seed_threshold));
    lumen = kernels::components_touching(lumen, seeds, kernels::Connectivity::corners);
  }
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

Extractor::Prediction Extractor::predict(Member& member, Tensor image, const Scene& scene,
                                         ExtractionFacts& facts, const Progress& progress) const {
  const Tensor allowed = scene.allowed_by(member.settings);
  const IntensityRange range = intensity_range(image, member.settings.intensity);
  const Tensor signal = signal_of(image, range, allowed);
  const WorkingGrid working(scene.grid, kernels::bounding_box(signal), member.settings);
  const Device workspace =
      workspace_for(working.extent().voxels(), options_.device, holds_two_volumes());
  const auto cropped = [&](const Tensor& volume) {
    return part_of(volume, working.box(), workspace);
  };
  image = cropped(image);
  image = normalise(image, range);
  if (member.settings.zero_outside_mask && allowed.defined())
    image = kernels::masked(image, cropped(allowed));
  image = working.image_from(image);
  auto [probabilities, windows, skipped] =
      member.windows.predict(image, working.mask_from(cropped(signal)), progress);
  image = {};
  facts.resampled |= working.resamples();
  facts.windows += windows;
  facts.skipped_windows += skipped;
  // Noise leaves twigs on a wall and pinholes in a sinus, and each would become a line.
  const auto sigma = static_cast<float>(member.settings.smoothing_voxels);
  probabilities.front() = kernels::blurred(std::move(probabilities.front()), {sigma, sigma, sigma});
  if (options_.network_centerline && working.resamples())
    probabilities.back() = band_around(probabilities.back(), working);
  for (Tensor& probability : probabilities) probability = working.to_cropped(probability);
  return {probabilities, working.box(), working.density()};
}

Extractor::Prediction Extractor::average(const Tensor& image, const Scene& scene,
                                         ExtractionFacts& facts, const Progress& progress) {
  const Device device = image.device();
  const int64_t count = std::ssize(members_);
  Prediction mean{std::vector<Tensor>(options_.network_centerline ? 2 : 1),
                  {0, 0, 0, kernels::Extent::of(image)},
                  1};
  for (Tensor& sum : mean.probabilities) sum = Tensor::zeros(image.shape(), DType::f32, device);
  for (int64_t index = 0; index < count; ++index) {
    Member& member = members_[index];
    auto [probabilities, box, density] =
        predict(member, image, scene, facts, [&](int64_t done, int64_t total) {
          if (progress) progress(index * total + done, count * total);
        });
    const Tensor allowed = scene.allowed_by(member.settings);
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
