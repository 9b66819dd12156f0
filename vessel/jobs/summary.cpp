#include "vessel/jobs/summary.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "io/text/json.hpp"
#include "tensor/version.hpp"
#include "vessel/graph/write.hpp"

namespace dtunet::vessel {
namespace {

std::string without_folders(std::vector<std::string> models) {
  for (std::string& model : models) model = std::filesystem::path(model).filename();
  return ensemble_name(models);
}

}  // namespace

std::string ensemble_name(const std::vector<std::string>& models) {
  return fmt::format("{}", fmt::join(models, " + "));
}

std::string Summary::note() const {
  if (settings.target == models::Target::lumen) return {};
  return fmt::format(
      "the model's target is the {}, so {}_lumen, its volume and its radii are only those of a "
      "band around the centerline",
      name_of(settings.target), name);
}

std::vector<std::pair<std::string, std::string>> Summary::facts_to_show() const {
  std::vector<std::pair<std::string, std::string>> shown{
      {"Scan", scan}, {"Model", without_folders(models)}, {"Mask", name_of(facts.mask)}};
  if (!note().empty()) shown.emplace_back("Note", note());
  return shown;
}

std::string Summary::to_json() const {
  using Json = nlohmann::ordered_json;

  const auto rounded = [](double value) { return std::round(value * 1000) / 1000; };
  Json stages = Json::object();
  for (const auto& [stage, time] : seconds) stages[stage] = rounded(time);
  const Json root{
      {"name", name},
      {"scan", scan},
      {"size", grid.size},
      {"spacing_mm", grid.spacing()},
      {"modality", name_of(settings.modality)},
      {"model", without_folders(models)},
      {"why_this_model", why_this_model},
      {"model_description", settings.description},
      {"target", name_of(settings.target)},
      {"note", note()},
      {"mask", name_of(facts.mask)},
      {"intensity_range", facts.intensity_range},
      {"resampled", facts.resampled},
      {"overlap", options.overlap.value_or(settings.overlap)},
      {"mirror", options.mirror},
      {"windows", facts.windows},
      {"skipped_windows", facts.skipped_windows},
      {"centerline", options.network_centerline ? "network" : "thinning"},
      {"thinning", std::ranges::find(kThinnings, options.thinning, &NamedThinning::second)->first},
      {"components", facts.components},
      {"lumen_voxels", facts.lumen_voxels},
      {"lumen_mm3", rounded(static_cast<double>(facts.lumen_voxels) * grid.voxel_mm3())},
      {"centerline_voxels", facts.centerline_voxels},
      {"graph", Json::parse(totals_json(graph))},
      {"atlas_similarity", atlas_similarity ? Json(rounded(*atlas_similarity)) : Json()},
      {"warnings", warnings},
      {"device", options.device.name()},
      {"precision", name_of(options.precision)},
      {"seconds", stages},
      {"dtunet", version()}};
  return io::json_text(root, 2) + "\n";
}

}  // namespace dtunet::vessel
