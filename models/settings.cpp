#include "models/settings.hpp"

#include <algorithm>
#include <cmath>

#include <nlohmann/json.hpp>

#include "io/limits.hpp"
#include "io/text/json.hpp"
#include "io/text/json_input.hpp"
#include "io/text/text.hpp"
#include "tensor/error.hpp"

namespace dtunet::models {
namespace {

using Json = nlohmann::ordered_json;

/// The value at a path such as "/windows/size", which must pass `valid`.
template <class T, class Valid>
T field(const Json& root, const std::string& path, std::string_view expected, Valid valid) {
  try {
    T value = root.at(Json::json_pointer(path)).get<T>();
    if (valid(value)) return value;
  } catch (const Json::exception&) {
    // Missing or of another type: reported like a value out of range.
  }
  fail("the model's setting {} must be {}", path, expected);
}

template <class T>
T field(const Json& root, const std::string& path, std::string_view expected) {
  return field<T>(root, path, expected, [](const T& /*any*/) { return true; });
}

double number(const Json& root, const std::string& path, double least, double most) {
  return field<double>(root, path, fmt::format("a number from {} to {}", least, most),
                       [&](double value) { return value >= least && value <= most; });
}

int64_t whole_number(const Json& root, const std::string& path, int64_t least, int64_t most) {
  return static_cast<int64_t>(field<double>(
      root, path, fmt::format("a whole number from {} to {}", least, most),
      [&](double value) { return value >= least && value <= most && value == std::floor(value); }));
}

template <class T, class Valid>
std::array<T, 3> three(const Json& root, const std::string& path, std::string_view expected,
                       Valid valid) {
  const auto values = field<std::vector<double>>(root, path, expected, [&](const auto& all) {
    return all.size() == 3 && std::ranges::all_of(all, valid);
  });
  return {static_cast<T>(values[0]), static_cast<T>(values[1]), static_cast<T>(values[2])};
}

constexpr std::array<std::string_view, 5> kScalings{"fixed", "percentiles", "z-score", "blood",
                                                    "tissue"};

IntensityScaling intensity_from(const Json& root) {
  using Scaling = IntensityScaling::Kind;
  const auto name = field<std::string>(
      root, "/intensity/kind", "fixed, percentiles, z-score, blood or tissue",
      [](const auto& given) { return std::ranges::count(kScalings, given) > 0; });
  const auto kind = static_cast<Scaling>(std::ranges::find(kScalings, name) - kScalings.begin());
  if (kind == Scaling::z_score) return {kind};
  const double most = kind == Scaling::percentiles ? 100 : 1e30;
  const double low = number(root, "/intensity/low", kind == Scaling::percentiles ? 0 : -most, most);
  const auto high =
      field<double>(root, "/intensity/high", fmt::format("above low and at most {}", most),
                    [&](double value) { return value > low && value <= most; });
  return {kind, low, high};
}

Json json_of(const IntensityScaling& scaling) {
  const std::string_view kind = kScalings.at(static_cast<size_t>(scaling.kind));
  if (scaling.kind == IntensityScaling::Kind::z_score) return {{"kind", kind}};
  return {{"kind", kind}, {"low", scaling.low}, {"high", scaling.high}};
}

Architecture architecture_from(const Json& root) {
  Architecture found{parse_architecture(field<std::string>(root, "/architecture/name", "text")),
                     whole_number(root, "/architecture/width", 1, 4096)};
  if (found.kind == Architecture::Kind::cascade) {
    found.skeleton_input =
        parse_skeleton_input(field<std::string>(root, "/architecture/skeleton_input", "text"));
  }
  return found;
}

Json json_of(const Architecture& architecture) {
  Json json{{"name", name_of(architecture.kind)}, {"width", architecture.width}};
  if (architecture.kind == Architecture::Kind::cascade)
    json["skeleton_input"] = name_of(architecture.skeleton_input);
  return json;
}

}  // namespace

Settings Settings::defaults(Modality modality) {
  using Scaling = IntensityScaling::Kind;
  const bool ct = modality == Modality::ct;
  return {.description = {},
          .modality = modality,
          .intensity = ct ? IntensityScaling{Scaling::fixed, 0, 850}
                          : IntensityScaling{Scaling::percentiles, 1, 99.9},
          .spacing_mm = std::array{0.5, 0.5, 0.5},
          .spacing_tolerance = 1.5,
          .brain_mask = ct,
          .zero_outside_mask = false,
          .window = {64, 64, 64},
          .overlap = 0.25,
          .threshold = 0.5,
          .least_component_voxels = 100,
          .fill_cavities = true};
}

Settings Settings::for_painted_vessels(Modality modality) {
  using Scaling = IntensityScaling::Kind;
  const bool ct = modality == Modality::ct;
  Settings settings = defaults(modality);
  settings.intensity =
      ct ? IntensityScaling{Scaling::blood, -0.2, 2} : IntensityScaling{Scaling::tissue, 0, 4.5};
  settings.spacing_mm = ct ? std::array{0.58, 0.58, 0.58} : std::array{0.6, 0.6, 0.6};
  settings.spacing_tolerance = ct ? 1.32 : 1.25;
  settings.clamps_spacing = true;
  settings.follows_vessels = true;
  settings.overlap = 0.125;
  settings.smoothing_voxels = ct ? 0.5 : 0.55;
  settings.bridge_threshold = ct ? 0.03 : 0;
  settings.least_component_voxels = ct ? 100 : 60;
  settings.seed_threshold = 0.88;
  return settings;
}

Settings Settings::from_json(const std::string& text) {
  const Json root = about("the model's settings", [&] {
    io::expect_at_most(io::limits::kSettingsBytes, text);
    return io::parse_json<Json>(text);
  });
  if (!root.is_object()) fail("the model's settings are not a JSON object");
  const auto plausible = [](double mm) { return mm >= 1e-6 && mm <= 1e3; };
  const auto fits_network = [](double size) {
    return size > 0 && size <= 512 && std::fmod(size, kSizeStep) == 0;
  };
  const auto optional_share = [&](const std::string& path) {
    return root.contains(Json::json_pointer(path)) ? number(root, path, 0, 1) : 0;
  };
  const auto optional_flag = [&](const std::string& path) {
    return root.contains(Json::json_pointer(path)) && field<bool>(root, path, "true or false");
  };
  const bool resamples = !(root.contains("spacing_mm") && root["spacing_mm"].is_null());
  return {.description = field<std::string>(root, "/description", "text"),
          .architecture = architecture_from(root),
          .target = parse_target(field<std::string>(root, "/target", "text")),
          .modality = parse_modality(field<std::string>(root, "/modality", "ct or mr")),
          .intensity = intensity_from(root),
          .spacing_mm = resamples
                            ? std::optional(three<double>(
                                  root, "/spacing_mm", "null or three positive sizes", plausible))
                            : std::nullopt,
          .spacing_tolerance = number(root, "/spacing_tolerance", 1, 100),
          .clamps_spacing = optional_flag("/clamps_spacing"),
          .brain_mask = field<bool>(root, "/brain_mask", "true or false"),
          .follows_vessels = optional_flag("/follows_vessels"),
          .zero_outside_mask = field<bool>(root, "/zero_outside_mask", "true or false"),
          .window =
              three<int64_t>(root, "/windows/size", "three multiples of 8 up to 512", fits_network),
          .overlap = number(root, "/windows/overlap", 0, 0.9),
          .smoothing_voxels = optional_share("/smoothing_voxels"),
          .threshold = number(root, "/threshold", 0, 1),
          .seed_threshold = optional_share("/seed_threshold"),
          .bridge_threshold = optional_share("/bridge_threshold"),
          .least_component_voxels = whole_number(root, "/least_component_voxels", 0, 1'000'000'000),
          .fill_cavities = field<bool>(root, "/fill_cavities", "true or false")};
}

std::string Settings::to_json() const {
  const Json root{{"description", description},
                  {"architecture", json_of(architecture)},
                  {"target", name_of(target)},
                  {"modality", name_of(modality)},
                  {"intensity", json_of(intensity)},
                  {"spacing_mm", spacing_mm ? Json(*spacing_mm) : Json()},
                  {"spacing_tolerance", spacing_tolerance},
                  {"clamps_spacing", clamps_spacing},
                  {"brain_mask", brain_mask},
                  {"follows_vessels", follows_vessels},
                  {"zero_outside_mask", zero_outside_mask},
                  {"windows", {{"size", window}, {"overlap", overlap}}},
                  {"smoothing_voxels", smoothing_voxels},
                  {"threshold", threshold},
                  {"seed_threshold", seed_threshold},
                  {"bridge_threshold", bridge_threshold},
                  {"least_component_voxels", least_component_voxels},
                  {"fill_cavities", fill_cavities}};
  return io::json_text(root);
}

}  // namespace dtunet::models
