#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "io/centerlines/centerlines.hpp"
#include "vessel/jobs/given_masks.hpp"

// The two JSON files of a data set. Errors name the file and the place in it.
namespace dtunet::train {

/// What dataset.json says of the files in folders such as labelsTr and centerlinesTr.
struct LabelConventions {
  std::optional<int> ignored;
  std::optional<io::Coordinates> coordinates;
  vessel::LabelClasses classes;
  bool names_vessels = false;                      // says which of several classes are vessel
  std::optional<std::filesystem::path> regions{};  // the folder that goes with the labels
};

/// Those of the data set to which such a folder, or a file in it, belongs. None for any other path.
LabelConventions conventions_of(const std::filesystem::path& labels);

/// What dataset.json says that matters for training.
struct Description {
  bool says_ct = false;
  LabelConventions labels;
};
Description read_description(const std::filesystem::path& path);

/// A fold of splits_final.json.
struct NamedSplit {
  std::vector<std::string> training;
  std::vector<std::string> validation;
};
std::vector<NamedSplit> read_splits(const std::filesystem::path& path);

}  // namespace dtunet::train
