#include "train/sampler.hpp"

#include "kernels/augment/centerline_canvas.hpp"
#include "kernels/augment/nearness.hpp"
#include "kernels/expect.hpp"
#include "kernels/random.cuh"
#include "train/case_store.hpp"
#include "train/patch_list.hpp"

namespace dtunet::train {
namespace {

using models::Target;

/// Each use of chance has numbers of its own.
enum class Purpose { selection, order, flips, deformation };

/// With a frame, thinning does not take the patch's face for the end of a line.
constexpr int64_t kThinningMargin = 2;

Batch blank_batch(const models::Settings& settings, const SamplerOptions& options) {
  if (options.ranks < 1 || options.batch < 1 || options.batch % options.ranks != 0) {
    fail("a batch of {} cannot be shared among {} processes; choose a multiple of their number",
         options.batch, options.ranks);
  }
  kernels::expect_within("the rank", options.rank, 0, options.ranks - 1);
  kernels::expect_within("the size of the elastic deformation", options.elastic, 0, 100);
  const auto& [d, h, w] = settings.window;
  kernels::expect_voxels({d, h, w});
  const Shape shape{options.batch / options.ranks, d, h, w, 1};
  const auto zeros = [&](DType dtype) { return Tensor::zeros(shape, dtype, options.device); };
  const bool has_map = settings.target == Target::distance || settings.target == Target::heatmap;
  return {zeros(options.precision), zeros(DType::u8), zeros(DType::u8), zeros(DType::u8),
          has_map ? zeros(DType::f32) : Tensor()};
}

struct ListedPatch {
  int64_t stored_case;
  kernels::Box box;
};

}  // namespace

struct Sampler::Parts {
  Parts(const models::Settings& settings, const SamplerOptions& given)
      : options(given),
        falloff(settings.target == Target::heatmap ? kernels::Falloff::gaussian
                                                   : kernels::Falloff::linear),
        batch(blank_batch(settings, given)),
        canvas(batch.image.size(0), kernels::Extent::of(batch.image),
               batch.map.defined() ? kernels::kNearnessReach : kThinningMargin, given.device),
        // The CPU needs no cases of its own: the system keeps the file in memory while it fits.
        store(given.device, given.device.is_cuda() ? given.device.available_bytes() / 2 : 0,
              given.scratch, batch.image.size(0)) {}

  uint64_t key(Purpose purpose, int64_t number) const {
    return kernels::random_bits(kernels::random_bits(options.seed, static_cast<uint64_t>(purpose)),
                                number);
  }

  void add(const PreparedCase& prepared, int64_t number) {
    const std::vector<kernels::Box> boxes =
        select_patches(prepared, kernels::Extent::of(batch.image), key(Purpose::selection, number));
    if (boxes.empty()) return;
    const int64_t stored = store.add(kernels::pack_labelled(prepared.image, prepared.lumen,
                                                            prepared.centerline, prepared.region));
    for (const kernels::Box& box : boxes) patches.push_back({stored, box});
  }

  /// Patch `number` of the whole run, which goes through the list again and again.
  const ListedPatch& listed(int64_t number) {
    const int64_t count = std::ssize(patches);
    if (number / count != epoch) {
      epoch = number / count;
      order = shuffled(count, key(Purpose::order, epoch));
    }
    return patches[order[number % count]];
  }

  void cut(int64_t number, int64_t place) {
    const auto& [stored_case, box] = listed(number);
    const uint64_t flips = options.flips ? key(Purpose::flips, number) : 0;
    const kernels::Patch patch{{box, {(flips & 1) != 0, (flips & 2) != 0, (flips & 4) != 0}},
                               {store.extent(stored_case), static_cast<float>(options.elastic),
                                key(Purpose::deformation, number)}};
    const kernels::LabelledPart part = store.part(stored_case, patch.source_box(canvas.margin()));
    const auto own = [=](const Tensor& all) { return all.slice(place, place + 1); };
    kernels::cut_patch(part, patch, own(batch.image), own(batch.lumen), own(batch.region));
    canvas.draw(place, part, patch);
  }

  SamplerOptions options;
  kernels::Falloff falloff;
  Batch batch;
  kernels::CenterlineCanvas canvas;
  CaseStore store;
  std::vector<ListedPatch> patches;
  int64_t epoch = -1;
  std::vector<int64_t> order;
  int soft_iterations = 0;
};

Sampler::Sampler(const std::vector<Case>& cases, const models::Settings& settings,
                 const SamplerOptions& options)
    : parts_(std::make_unique<Parts>(settings, options)) {
  for (int64_t number = 0; number < std::ssize(cases); ++number) {
    const Case& files = cases[number];
    parts_->add(about(files.name, [&] { return prepare_case(read_case(files), settings); }),
                number);
  }
  if (parts_->patches.empty()) {
    fail(
        "none of the {} training cases has a vessel where the network looks; check their labels, "
        "or choose another fold",
        cases.size());
  }
}

Sampler::~Sampler() = default;

const Batch& Sampler::batch() const { return parts_->batch; }

int Sampler::soft_iterations() const { return parts_->soft_iterations; }

void Sampler::draw(int64_t step) {
  Parts& parts = *parts_;
  const Batch& filled = parts.batch;
  const int64_t own = filled.image.size(0);
  const int64_t first = step * parts.options.batch + parts.options.rank * own;
  parts.canvas.clear();
  for (int64_t place = 0; place < own; ++place) parts.cut(first + place, place);
  parts.canvas.finish(filled.centerline, filled.lumen, filled.region);
  if (filled.map.defined()) kernels::nearness(parts.canvas.framed(), parts.falloff, filled.map);
}

}  // namespace dtunet::train
