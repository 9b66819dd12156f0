#include "train/data/dataset_json.hpp"

#include <algorithm>
#include <cctype>

#include <nlohmann/json.hpp>
#include <strings.h>

#include "io/limits.hpp"
#include "io/text/json_input.hpp"
#include "io/text/text.hpp"
#include "tensor/error.hpp"

namespace dtunet::train {
namespace {

using Json = nlohmann::json;

template <class Read>
auto read_json(const std::filesystem::path& path, Read read) {
  return io::read_text(path, io::limits::kDataSetJsonBytes,
                       [&](std::string_view text) { return read(io::parse_json<Json>(text)); });
}

bool names_ct(const Json& root) {
  // The first version of nnU-Net called the channels "modality".
  const std::string key = root.contains("channel_names") ? "channel_names" : "modality";
  if (!root.contains(key)) return false;
  const Json& channels = root[key];
  if (channels.size() > 1) {
    fail("/{} lists {} channels, and dtunet takes one; keep the angiogram alone", key,
         channels.size());
  }
  if (channels.empty() || !channels.front().is_string()) {
    fail(R"(/{} must name one channel, as in {{"0": "CTA"}})", key);
  }
  auto name = channels.front().get<std::string>();
  std::erase_if(name, [](unsigned char letter) { return std::isalnum(letter) == 0; });
  return strcasecmp(name.c_str(), "CT") == 0 || strcasecmp(name.c_str(), "CTA") == 0;
}

std::optional<int> ignored_label(const Json& root) {
  if (!root.contains("labels") || !root["labels"].contains("ignore")) return {};
  const Json& label = root["labels"]["ignore"];
  if (!label.is_number() || label < 1 || label > 1 << 24 || label != label.get<int>()) {
    fail("/labels/ignore is {}; make it a whole number above 0, without quotes", label.dump());
  }
  return label.get<int>();
}

std::optional<io::Coordinates> coordinates(const Json& root) {
  if (!root.contains("coordinates")) return {};
  using enum io::Coordinates;
  const Json& given = root["coordinates"];
  const std::string text = given.is_string() ? given.get<std::string>() : "";
  for (const auto& [name, system] : {std::pair("ras", ras), {"lps", lps}, {"voxels", voxels}})
    if (strcasecmp(text.c_str(), name) == 0) return system;
  fail(R"(/coordinates is {}; make it "ras", "lps" or "voxels")", given.dump());
}

/// nnU-Net gives a name its number or several, and its first version a number its name.
std::set<float> declared_labels(const Json& root) {
  std::set<float> labels;
  if (!root.contains("labels") || !root["labels"].is_object()) return labels;
  const auto add = [&](const Json& value) {
    const auto number = io::number_in(value.is_string() ? value.get<std::string>() : value.dump());
    if (number > 0) labels.insert(*number);
    return number.has_value();
  };
  for (const auto& entry : root["labels"].items()) {
    // A single value is a range of itself.
    if (std::count_if(entry.value().begin(), entry.value().end(), add) == 0) add(entry.key());
  }
  return labels.size() > (root["labels"].contains("ignore") ? 1 : 0) ? labels : std::set<float>();
}

std::set<float> vessel_labels(const Json& root) {
  if (!root.contains("vessel_labels") || root["vessel_labels"] == "all") return {};
  const Json& given = root["vessel_labels"];
  const auto is_label = [](const Json& label) { return label.is_number_unsigned() && label > 0; };
  if (!given.is_array() || given.empty() || !std::all_of(given.begin(), given.end(), is_label))
    fail(R"(/vessel_labels is {}; make it "all" or a list such as [1, 2])", given.dump());
  return given.get<std::set<float>>();
}

LabelConventions conventions_in(const Json& root) {
  return {ignored_label(root),
          coordinates(root),
          {declared_labels(root), vessel_labels(root)},
          root.contains("vessel_labels")};
}

/// "Tr" for labelsTr or centerlinesTr, and likewise for nnU-Net's other folders of truths.
std::optional<std::string> part_of(const std::string& folder) {
  if (folder == "gt_segmentations") return "Tr";
  for (const std::string_view kind : {"labels", "centerlines"}) {
    if (folder.starts_with(kind)) return folder.substr(kind.size());
  }
  return std::nullopt;
}

std::vector<std::string> names_in(const Json& root, size_t fold, const std::string& side) {
  const Json names = root[fold].contains(side) ? root[fold][side] : Json();
  if (!names.is_array() ||
      !std::all_of(names.begin(), names.end(), std::mem_fn(&Json::is_string))) {
    fail("/{}/{} must be a list of case names, each in quotes", fold, side);
  }
  return names.get<std::vector<std::string>>();
}

}  // namespace

LabelConventions conventions_of(const std::filesystem::path& labels) {
  namespace fs = std::filesystem;
  std::error_code unreadable;
  const fs::path path = fs::absolute(labels, unreadable);
  const fs::path named =
      (fs::is_directory(path, unreadable) ? path / "" : path).lexically_normal().parent_path();
  // The folder may be a link out of its data set, or into it.
  for (const fs::path& folder : {named, fs::canonical(named, unreadable)}) {
    const std::optional<std::string> part = part_of(folder.filename());
    if (!part) continue;
    const fs::path description = folder.parent_path() / "dataset.json";
    const fs::path regions = folder.parent_path() / ("regions" + *part);
    const bool has_regions = !part->empty() && fs::is_directory(regions, unreadable) &&
                             !fs::is_empty(regions, unreadable);
    const bool is_described = fs::exists(description, unreadable);
    if (!has_regions && !is_described) continue;
    LabelConventions conventions =
        is_described ? read_json(description, conventions_in) : LabelConventions();
    if (has_regions) conventions.regions = regions;
    return conventions;
  }
  return {};
}

Description read_description(const std::filesystem::path& path) {
  return read_json(path, [](const Json& root) {
    if (!root.is_object()) fail(R"(must be an object, as in {{"channel_names": {{"0": "CTA"}}}})");
    return Description{names_ct(root), conventions_in(root)};
  });
}

std::vector<NamedSplit> read_splits(const std::filesystem::path& path) {
  return read_json(path, [](const Json& root) {
    if (!root.is_array() || root.empty()) {
      fail(R"(must be a list of folds, as in [{{"train": ["a", "b"], "val": ["c"]}}])");
    }
    std::vector<NamedSplit> folds;
    folds.reserve(root.size());
    for (size_t fold = 0; fold < root.size(); ++fold) {
      folds.push_back({names_in(root, fold, "train"), names_in(root, fold, "val")});
    }
    return folds;
  });
}

}  // namespace dtunet::train
