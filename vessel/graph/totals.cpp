#include "vessel/graph/totals.hpp"

#include <map>
#include <set>

#include "vessel/geometry/sides.hpp"

namespace dtunet::vessel {
namespace {

std::vector<SideRatio> sides_of(const std::vector<TerritoryLength>& territories) {
  std::map<std::string, SideRatio> pairs;
  SideRatio all{"hemisphere"};
  for (const auto& [name, length_mm] : territories) {
    const auto [artery, side] = split_off_side(name);
    if (side.empty()) continue;
    const bool left = side == "left";
    SideRatio& pair = pairs.try_emplace(artery, SideRatio{artery}).first->second;
    for (SideRatio* sum : {&pair, &all}) (left ? sum->left_mm : sum->right_mm) += length_mm;
  }
  if (pairs.empty()) return {};
  std::vector<SideRatio> sides{all};
  for (const auto& named : pairs) sides.push_back(named.second);
  for (SideRatio& side : sides) {
    if (side.right_mm > 0) side.left_to_right = side.left_mm / side.right_mm;
  }
  return sides;
}

}  // namespace

GraphTotals totals_of(const Graph& graph) {
  GraphTotals totals{.branches = std::ssize(graph.branches)};
  std::set<int> components;
  for (const Node& node : graph.nodes) {
    totals.ends += node.degree == 1;
    totals.junctions += node.degree > 2;
    components.insert(node.component);
  }
  totals.components = std::ssize(components);
  totals.loops = totals.branches - std::ssize(graph.nodes) + totals.components;

  std::map<std::string, double> lengths;
  double radius_by_length = 0;
  for (const Branch& branch : graph.branches) {
    totals.bridged += branch.bridged;
    totals.length_mm += branch.length_mm;
    radius_by_length += branch.radius_mm * branch.length_mm;
    if (!branch.territory.empty()) lengths[branch.territory] += branch.length_mm;
  }
  if (totals.length_mm > 0) totals.mean_radius_mm = radius_by_length / totals.length_mm;
  for (const auto& [name, length_mm] : lengths) totals.territories.push_back({name, length_mm});
  totals.sides = sides_of(totals.territories);
  return totals;
}

}  // namespace dtunet::vessel
