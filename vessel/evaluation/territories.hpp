#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

namespace dtunet::vessel::evaluation {

/// The voxels of a label volume that have one of these labels.
struct Territory {
  std::string name;
  std::set<float> labels;
};

/// From a table of labels and names. Lines of one name are one territory.
std::vector<Territory> read_listed_territories(const std::filesystem::path& table);

/// Those and their unions: "MCA left" also counts towards "MCA" and towards "left", and likewise
/// for "right".
std::vector<Territory> read_territories(const std::filesystem::path& table);

}  // namespace dtunet::vessel::evaluation
