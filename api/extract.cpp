#include "api/boundary.hpp"
#include "api/context.hpp"
#include "api/results.hpp"
#include "vessel/inference/model_choice.hpp"
#include "vessel/preprocess/workspace.hpp"

using namespace dtunet;
using namespace dtunet::embedding;

namespace {

dtunet_context::Models models_of(const dtunet_extract_options& given) {
  if (given.model_count < 0) refuse_argument("model_count is {}", given.model_count);
  dtunet_context::Models models(given.model_count);
  for (int64_t i = 0; i < given.model_count; ++i)
    models[i] = required((&required(given.models, "models"))[i], "one of the models").shared;
  return models;
}

vessel::ExtractOptions options_of(const dtunet_extract_options& given,
                                  const dtunet_context& context, bool wants_graph) {
  vessel::ExtractOptions options{context.device(), context.precision()};
  if (given.overlap != nullptr) {
    if (!(*given.overlap >= 0 && *given.overlap <= 0.9))
      refuse_argument("overlap is {}; give a number from 0 to 0.9", *given.overlap);
    options.overlap = *given.overlap;
  }
  options.mirror = given.mirror != 0;
  options.brain_mask = given.no_brain_mask == 0;
  options.thinning = chosen<vessel::Thinning>("method", given.method, vessel::kPlainThinnings);
  options.network_centerline =
      chosen<bool>("centerline", given.centerline, {{"thinning", false}, {"network", true}});
  options.graph = vessel::GraphOptions{.bridge_gaps = given.bridge_gaps != 0};
  if (!wants_graph) options.graph.reset();
  options.force = given.force != 0;
  options.results_on_cpu = false;
  return options;
}

/// Chooses a built-in model if there is none, and says why. Returns the scan in its units.
Tensor choose(dtunet_context& context, const Tensor& scan, const io::Grid& grid,
              dtunet_context::Models& models) {
  const vessel::ModelChoice choice(scan, models.empty() ? nullptr : &models.front()->settings);
  if (models.empty()) models = {shared_model(choice.builtin())};
  const models::Settings& settings = models.front()->settings;
  context.log(DTUNET_NOTE, fmt::format("model for {} on {}, because {}", name_of(settings.modality),
                                       context.device_name(), choice.reason()));
  if (settings.target != models::Target::lumen) {
    context.log(DTUNET_NOTE,
                fmt::format("the model's target is the {}, so the lumen is only a band around it",
                            name_of(settings.target)));
  }
  for (const std::string& warning : choice.warnings(settings, grid))
    context.log(DTUNET_WARNING, warning);
  return choice.in_units_of(settings, scan);
}

dtunet_summary summary_of(const vessel::ExtractionFacts& facts, models::Modality modality,
                          const io::Grid& grid) {
  return {.struct_size = 0,
          .modality = name_of(modality).data(),
          .mask = name_of(facts.mask),
          .resampled = facts.resampled,
          .windows = facts.windows,
          .skipped_windows = facts.skipped_windows,
          .components = facts.components,
          .lumen_voxels = facts.lumen_voxels,
          .centerline_voxels = facts.centerline_voxels,
          .lumen_mm3 = static_cast<double>(facts.lumen_voxels) * grid.voxel_mm3()};
}

std::unique_ptr<View> output_if_any(const dtunet_volume* given, const char* name,
                                    const View& scan) {
  return given != nullptr ? std::make_unique<View>(View::output(given, name, scan)) : nullptr;
}

}  // namespace

dtunet_status dtunet_extract(dtunet_context* context, const dtunet_volume* scan,
                             const dtunet_extract_options* options, const dtunet_volume* lumen,
                             const dtunet_volume* centerline, dtunet_graph** graph,
                             dtunet_summary* summary) {
  return guarded([&] {
    if (graph != nullptr) *graph = nullptr;
    const Device device = required(context, "context").device();
    const dtunet_extract_options given = read_struct(options, "options");
    const vessel::ExtractOptions wanted = options_of(given, *context, graph != nullptr);
    dtunet_context::Models models = models_of(given);
    const View input(scan, "the scan");
    const auto mask =
        given.mask != nullptr ? std::make_unique<View>(given.mask, "the mask", &input) : nullptr;
    const auto lumen_output = output_if_any(lumen, "the lumen", input);
    const auto centerline_output = output_if_any(centerline, "the centerline", input);
    if (summary != nullptr) write_struct({}, summary, "summary");

    auto found = std::make_unique<dtunet_graph>();
    vessel::ExtractionFacts facts;
    context->run({&input, mask.get(), lumen_output.get(), centerline_output.get()}, [&] {
      const Device workspace = vessel::workspace_for(input.voxels(), device, false);
      Tensor image = input.read(DType::f32, workspace, device);
      const Tensor allowed = mask ? mask->read_mask_like(input, workspace, device) : Tensor();
      image = choose(*context, image, input.grid(), models);
      vessel::Stopwatch clock;
      vessel::Extraction result = context->extractor(models, wanted)(
          image, input.grid(), allowed, clock,
          [&](int64_t done, int64_t total) { context->progress(done, total); });
      if (result.facts.lumen_voxels == 0) context->log(DTUNET_WARNING, "no vessel was found");
      if (lumen_output) lumen_output->write(result.lumen, device);
      if (centerline_output) centerline_output->write(result.centerline, device);
      found->graph = std::move(result.graph);
      facts = result.facts;
    });
    if (summary != nullptr) {
      write_struct(summary_of(facts, models.front()->settings.modality, input.grid()), summary,
                   "summary");
    }
    if (graph != nullptr) *graph = found.release();
  });
}
