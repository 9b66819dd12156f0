#include "train/sampling/sampler.hpp"

#include <cmath>
#include <optional>

#include "kernels/device/random.cuh"
#include "kernels/skeleton/soft.hpp"
#include "kernels/vessel/augment/centerline_canvas.hpp"
#include "kernels/vessel/augment/distance_map.hpp"
#include "kernels/vessel/augment/intensity.hpp"
#include "kernels/vessel/augment/lumen_thinner.hpp"
#include "kernels/vessel/augment/tube.hpp"
#include "train/sampling/augmentations.hpp"
#include "train/sampling/case_store.hpp"
#include "train/sampling/patch_list.hpp"
#include "train/sampling/random_patches.hpp"

namespace dtunet::train {
namespace {

using models::Target;

/// Each use of random numbers has its own stream.
enum class Purpose { selection, order, flips, deformation, placement, augmentations };

/// With a frame, thinning does not take the patch's face for the end of a line.
constexpr int64_t kLineMargin = 2;
/// A cut vessel's skeleton stops about a radius short of the cut.
constexpr int64_t kLumenMargin = 8;

bool thins_lumens(const SamplerOptions& options) {
  return options.augmentation == Augmentation::nnunet && options.line != LineTarget::none;
}

int soft_iterations_for(const Tensor& lumen, const SamplerOptions& options) {
  const int iterations = kernels::soft_iterations_for(lumen);
  if (options.augmentation != Augmentation::nnunet) return iterations;
  // The ridge that the erosions leave is magnified too.
  return static_cast<int>(
      std::ceil(static_cast<float>(iterations + 1) / Augmentations::kLeastScale));
}

}  // namespace

struct Sampler::Parts {
  /// What augmentation has to know of a stored case.
  struct CaseFacts {
    kernels::Position spacing;
    bool annotated_in_part;
    bool has_own_line;  // an annotated one, or one that the edge of a region would bend if thinned
                        // anew
  };

  Parts(const models::Settings& settings, const SamplerOptions& given)
      : options(given),
        falloff(settings.target == Target::heatmap ? kernels::Falloff::gaussian
                                                   : kernels::Falloff::linear),
        z_scores(settings.intensity.kind == models::IntensityScaling::Kind::z_score),
        batch(blank_batch(settings, given)),
        size(kernels::Extent::of(batch.image)),
        line(given.line == LineTarget::none ? batch.centerline.clone() : batch.centerline),
        canvas(batch.image.size(0), size,
               batch.map.defined()   ? kernels::kDistanceMapReach
               : thins_lumens(given) ? kLumenMargin
                                     : kLineMargin,
               given.device),
        // The CPU needs no cases of its own: the system keeps the file in memory while it fits.
        store(given.device, given.device.is_cuda() ? given.device.available_bytes() / 2 : 0,
              given.scratch, batch.image.size(0)),
        random_patches(size) {
    if (thins_lumens(given)) thinner.emplace(canvas);
  }

  uint64_t key(Purpose purpose, int64_t number) const {
    return kernels::random_bits(kernels::random_bits(options.seed, static_cast<uint64_t>(purpose)),
                                number);
  }

  /// Whether the case has any patch.
  bool add_patches(const PreparedCase& prepared, int64_t number) {
    if (options.augmentation != Augmentation::dtunet)
      return random_patches.add(prepared, options.augmentation == Augmentation::affine);
    const std::vector<kernels::Box> boxes =
        select_patches(prepared, size, key(Purpose::selection, number));
    for (const kernels::Box& box : boxes) patches.push_back({std::ssize(facts), box});
    return !boxes.empty();
  }

  void add(const PreparedCase& prepared, int64_t number, bool has_annotated_line) {
    if (!add_patches(prepared, number)) return;
    const auto range = z_scores ? kernels::StoredRange::of(prepared.image) : kernels::StoredRange{};
    store.add(kernels::pack_labelled(prepared.image, prepared.lumen, prepared.centerline,
                                     prepared.region, range),
              range);
    facts.push_back({prepared.spacing, prepared.annotated_in_part,
                     has_annotated_line || prepared.annotated_in_part});
    if (options.measure_widest) {
      soft_iterations = std::max(soft_iterations, soft_iterations_for(prepared.lumen, options));
    }
  }

  /// Patch `number` of the whole run, which goes through a list again and again if there is one.
  Placement placement(int64_t number) {
    if (patches.empty()) return random_patches.place(number, key(Purpose::placement, number));
    const int64_t count = std::ssize(patches);
    if (number / count != epoch) {
      epoch = number / count;
      order = shuffled(count, key(Purpose::order, epoch));
    }
    return patches[order[number % count]];
  }

  void cut(int64_t number, int64_t place) {
    const auto [stored_case, box, pivot] = placement(number);
    const CaseFacts& known = facts[stored_case];
    const kernels::Extent volume = store.extent(stored_case);
    const uint64_t flips = options.flips ? key(Purpose::flips, number) : 0;
    kernels::Patch patch{
        {box, {(flips & 1) != 0, (flips & 2) != 0, (flips & 4) != 0}},
        {volume, static_cast<float>(options.elastic), key(Purpose::deformation, number)}};
    std::optional<Augmentations> augmentations;
    if (options.augmentation == Augmentation::nnunet) {
      augmentations = Augmentations::random(key(Purpose::augmentations, number),
                                            flat_axis(volume, size, known.spacing));
    } else if (options.augmentation == Augmentation::affine) {
      augmentations = Augmentations::random_affine(key(Purpose::augmentations, number));
    }
    if (augmentations)
      patch.turn = {pivot, augmentations->angles, augmentations->scales, known.spacing};

    const kernels::LabelledPart part = store.part(stored_case, patch.source_box(canvas.margin()));
    const auto own = [=](const Tensor& all) { return all.slice(place, place + 1); };
    const Tensor image = own(batch.image);
    const Tensor region = own(batch.region);
    const Tensor plain =
        augmentations ? Tensor::empty(image.shape(), DType::f32, image.device()) : image;
    kernels::cut_patch(part, patch, plain, own(batch.lumen), region);
    if (augmentations) {
      // Padding and a blanked outside stay the zeros that `extract` will show the network.
      kernels::store_image(augmentations->apply(plain.reshape(size.shape())).reshape(image.shape()),
                           known.annotated_in_part ? Tensor() : region, image);
    }
    canvas.draw(place, part, patch);
    if (thinner && !known.has_own_line) thinner->add(place, part, patch);
  }

  void draw(int64_t step) {
    const int64_t own = batch.image.size(0);
    const int64_t first = step * options.batch + options.rank * own;
    canvas.clear();
    for (int64_t place = 0; place < own; ++place) cut(first + place, place);
    // Last, so that all else is queued before the host has to wait.
    const int64_t thinned = thinner ? thinner->finish() : 0;
    if (thinned < own) canvas.drop_corners();
    canvas.unframe(line, batch.lumen, batch.region);
    if (options.line == LineTarget::tube) kernels::widen_to_tube(canvas, batch.lumen, line);
    if (batch.map.defined()) kernels::distance_map(canvas.framed(), falloff, batch.map);
  }

  SamplerOptions options;
  kernels::Falloff falloff;
  bool z_scores;
  Batch batch;
  kernels::Extent size;
  Tensor line;  // drawn even if the batch wants none, since it keeps narrow lumens whole
  kernels::CenterlineCanvas canvas;
  std::optional<kernels::LumenThinner> thinner;
  CaseStore store;
  std::vector<CaseFacts> facts;
  RandomPatches random_patches;
  std::vector<Placement> patches;
  int64_t epoch = -1;
  std::vector<int64_t> order;
  int soft_iterations = 0;
  std::vector<std::string> warnings;
};

Sampler::Sampler(const std::vector<Case>& cases, const models::Settings& settings,
                 const SamplerOptions& options, const std::vector<Case>& held_out)
    : parts_(std::make_unique<Parts>(settings, options)) {
  parts_->warnings = prepare_cases(
      {cases, held_out}, settings,
      [&](const PreparedCase& prepared, int64_t number) {
        parts_->add(prepared, number, cases[number].centerline.has_value());
      },
      options.may_drop_labels);
  if (parts_->facts.empty()) {
    fail(
        "none of the {} training cases has a vessel where the network looks; check their labels, "
        "or choose another fold",
        cases.size());
  }
}

Sampler::~Sampler() = default;

const Batch& Sampler::batch() const { return parts_->batch; }

// A vessel that is wider than the patch has no skeleton there, and each iteration takes memory.
int Sampler::soft_iterations() const {
  const auto [d, h, w] = parts_->size;
  return std::min(parts_->soft_iterations, static_cast<int>(std::max({d, h, w}) / 2));
}

int Sampler::soft_iterations_needed() const { return parts_->soft_iterations; }

const std::vector<std::string>& Sampler::warnings() const { return parts_->warnings; }

void Sampler::draw(int64_t step) { parts_->draw(step); }

}  // namespace dtunet::train
