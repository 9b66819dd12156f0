#include "vessel/evaluation/territories.hpp"

#include <algorithm>

#include "io/volume/label_table.hpp"
#include "vessel/geometry/sides.hpp"

namespace dtunet::vessel::evaluation {
namespace {

void add_label(std::vector<Territory>& territories, const std::string& name, float label) {
  auto known = std::ranges::find(territories, name, &Territory::name);
  if (known == territories.end()) known = territories.insert(known, {name, {}});
  known->labels.insert(label);
}

std::vector<Territory> with_unions(const std::vector<Territory>& listed) {
  std::vector<Territory> all = listed;
  for (const bool hemispheres : {false, true}) {
    for (const auto& [name, labels] : listed) {
      const auto [artery, side] = split_off_side(name);
      if (side.empty()) continue;
      for (const float label : labels) add_label(all, hemispheres ? side : artery, label);
    }
  }
  return all;
}

}  // namespace

std::vector<Territory> read_listed_territories(const std::filesystem::path& table) {
  std::vector<Territory> territories;
  for (const auto& [label, name] : io::read_label_table(table)) add_label(territories, name, label);
  return territories;
}

std::vector<Territory> read_territories(const std::filesystem::path& table) {
  return with_unions(read_listed_territories(table));
}

}  // namespace dtunet::vessel::evaluation
