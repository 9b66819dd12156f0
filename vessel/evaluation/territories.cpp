#include "vessel/evaluation/territories.hpp"

#include <algorithm>
#include <charconv>
#include <sstream>

#include "io/bytes.hpp"
#include "tensor/error.hpp"
#include "vessel/sides.hpp"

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
  std::istringstream lines{std::string(io::text_of(io::MappedFile(table).bytes()))};
  std::vector<Territory> territories;
  std::string line;
  for (int number = 1; std::getline(lines, line); ++number) {
    line.erase(line.find_last_not_of(" \t\r") + 1);
    if (line.empty()) continue;
    int label = 0;
    const auto [end, error] = std::from_chars(line.data(), line.data() + line.size(), label);
    if (error != std::errc() && number == 1) continue;
    const size_t name = end - line.data() + 1;
    if (error != std::errc() || *end != '\t' || line[name] == '\t') {
      fail("{}: line {} is not a whole number, a tab and a name; correct it", table.native(),
           number);
    }
    add_label(territories, line.substr(name, line.find('\t', name) - name), label);
  }
  if (territories.empty())
    fail("{}: names no territory; add lines of a label, a tab and a name", table.native());
  return territories;
}

std::vector<Territory> read_territories(const std::filesystem::path& table) {
  return with_unions(read_listed_territories(table));
}

}  // namespace dtunet::vessel::evaluation
