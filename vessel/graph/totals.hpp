#pragma once

#include "vessel/graph/graph.hpp"

namespace dtunet::vessel {

struct TerritoryLength {
  std::string name;
  double length_mm = 0;
};

/// Territories called "NAME left" and "NAME right", compared as collateral scoring does.
struct SideRatio {
  std::string name;  // "hemisphere" for all of them together
  double left_mm = 0;
  double right_mm = 0;
  std::optional<double> left_to_right{};  // absent if the right side has no vessel
};

struct GraphTotals {
  int64_t branches = 0;
  int64_t junctions = 0;
  int64_t ends = 0;
  int64_t components = 0;
  int64_t loops = 0;  // independent ones
  int64_t bridged = 0;
  double length_mm = 0;
  double mean_radius_mm = 0;  // over that length
  // By name. A branch counts whole for its territory.
  std::vector<TerritoryLength> territories{};
  std::vector<SideRatio> sides{};
};

GraphTotals totals_of(const Graph& graph);

}  // namespace dtunet::vessel
