#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "io/centerlines.hpp"

// The two JSON files of a data set. Errors name the file and the place in it.
namespace dtunet::train {

/// What dataset.json says that matters here.
struct Description {
  bool says_ct = false;
  std::optional<int> ignored_label;
  std::optional<io::Coordinates> coordinates;
};
Description read_description(const std::filesystem::path& path);

/// A fold of splits_final.json.
struct NamedSplit {
  std::vector<std::string> training;
  std::vector<std::string> validation;
};
std::vector<NamedSplit> read_splits(const std::filesystem::path& path);

}  // namespace dtunet::train
