// The calls that start from masks: thin, graph and evaluate.

#include "api/boundary.hpp"
#include "api/context.hpp"
#include "api/results.hpp"
#include "io/volume/mask_values.hpp"
#include "kernels/skeleton/simple.hpp"
#include "kernels/topology/components.hpp"
#include "vessel/evaluation/labels.hpp"
#include "vessel/jobs/given_masks.hpp"

using namespace dtunet;
using namespace dtunet::embedding;
namespace evaluation = vessel::evaluation;

namespace {

std::optional<int> iterations_of(int64_t given, vessel::Thinning method) {
  if (given == 0) return std::nullopt;
  if (!vessel::is_differentiable(method))
    refuse_argument("iterations need the method soft, euler or boolean");
  if (given < 0 || given > kernels::kMostSimpleIterations)
    refuse_argument("iterations is {}; give 1 to {}", given, kernels::kMostSimpleIterations);
  return static_cast<int>(given);
}

void check_fill(dtunet_context& context, const Tensor& mask) {
  with_status(DTUNET_INVALID_ARGUMENT,
              [&] { about("the mask", [&] { vessel::expect_background(mask); }); });
  if (vessel::looks_like_scan(mask))
    context.log(DTUNET_WARNING, fmt::format("the mask: {}", vessel::kMayBeScan));
}

evaluation::Kind kind_of(std::string_view option, const char* text) {
  using enum evaluation::Kind;
  if (text == nullptr) return untold;
  return chosen<evaluation::Kind>(option, text, {{"lumen", lumen}, {"centerline", centerline}});
}

evaluation::ScoreOptions options_of(const dtunet_evaluate_options& given) {
  evaluation::ScoreOptions options;
  options.by_radius = given.by_radius != 0;
  if (given.threshold_count < 0) refuse_argument("threshold_count is {}", given.threshold_count);
  if (given.threshold_count == 0) return options;
  const double* first = &required(given.thresholds_mm, "thresholds_mm");
  options.thresholds_mm.assign(first, first + given.threshold_count);
  for (const double mm : options.thresholds_mm) {
    if (!(mm >= 0.001 && mm <= 1000))
      refuse_argument("a threshold is {} mm; give numbers from 0.001 to 1000", mm);
  }
  return options;
}

}  // namespace

dtunet_status dtunet_thin(dtunet_context* context, const dtunet_volume* mask,
                          const dtunet_thin_options* options, const dtunet_volume* skeleton) {
  return guarded([&] {
    const Device device = required(context, "context").device();
    const dtunet_thin_options given = read_struct(options, "options");
    const auto method = chosen<vessel::Thinning>("method", given.method, vessel::kThinnings);
    const std::optional<int> iterations = iterations_of(given.iterations, method);
    const View input(mask, "the mask");
    const View output = View::output(skeleton, "the skeleton", input);
    context->run({&input, &output}, [&] {
      Tensor voxels = input.read(DType::u8, device, device);
      check_fill(*context, voxels);
      if (given.fill_cavities != 0) voxels = kernels::fill_cavities(voxels);
      const Tensor thinned = vessel::timed_skeleton(voxels, input.grid(), method, iterations).mask;
      for (const std::string& flaw : vessel::flaws_of(thinned, voxels, method))
        context->log(DTUNET_WARNING, with_option_names("the mask: " + flaw));
      output.write(thinned, device);
    });
  });
}

dtunet_status dtunet_graph_from_mask(dtunet_context* context, const dtunet_volume* mask,
                                     const dtunet_graph_options* options, dtunet_graph** graph) {
  return guarded([&] {
    required(graph, "graph") = nullptr;
    const Device device = required(context, "context").device();
    const vessel::GraphOptions wanted{.bridge_gaps =
                                          read_struct(options, "options").bridge_gaps != 0};
    const View input(mask, "the mask");
    auto found = std::make_unique<dtunet_graph>();
    context->run({&input}, [&] {
      const Tensor lumen = input.read(DType::u8, device, device);
      check_fill(*context, lumen);
      found->graph = vessel::build_graph(lumen, {}, {}, input.grid(), wanted);
      if (found->graph.nodes.empty()) context->log(DTUNET_WARNING, "the mask is empty");
    });
    *graph = found.release();
  });
}

dtunet_status dtunet_evaluate(dtunet_context* context, const dtunet_volume* predicted,
                              const dtunet_volume* truth, const dtunet_evaluate_options* options,
                              dtunet_scores** scores) {
  return guarded([&] {
    required(scores, "scores") = nullptr;
    const Device device = required(context, "context").device();
    const dtunet_evaluate_options given = read_struct(options, "options");
    const evaluation::ScoreOptions wanted = options_of(given);
    const evaluation::Kind predicted_kind = kind_of("predicted_is", given.predicted_is);
    const evaluation::Kind truth_kind = kind_of("truth_is", given.truth_is);
    const View first(truth, "the truth");
    const View second(predicted, "the prediction", &first);
    const auto region = given.region != nullptr
                            ? std::make_unique<View>(given.region, "the region", &first)
                            : nullptr;
    auto found = std::make_unique<dtunet_scores>();
    context->run({&first, &second, region.get()}, [&] {
      // Lee's thinning and the search for neighbours run on the CPU.
      const auto side = [&](const View& view, evaluation::Kind kind) {
        const Tensor labels = view.read_labels_like(first, device);
        return evaluation::GivenSide{io::foreground_of(labels), kind, {}, labels};
      };
      const evaluation::Comparison comparison = evaluation::compare_masks(
          side(second, predicted_kind), side(first, truth_kind), first.grid(),
          region ? region->read_mask_like(first, Device::cpu(), device) : Tensor());
      found->scores = evaluation::score(comparison, wanted);
      evaluation::Labelled labelled;
      labelled.note(comparison);
      labelled.sift(found->scores);
      for (const std::string& warning : comparison.warnings) context->log(DTUNET_WARNING, warning);
      if (comparison.predicted.centerline.empty())
        context->log(DTUNET_WARNING, "the prediction is empty, and counts as a failure");
    });
    *scores = found.release();
  });
}
