#pragma once

#include <string>
#include <utility>
#include <vector>

#include "io/volume/grid.hpp"
#include "vessel/graph/graph.hpp"

namespace dtunet::vessel {

/// The volumes lie on `grid`, on either device.
struct ReportInput {
  std::string name;
  io::Grid grid;
  Tensor image{};  // the f32 scan; if it is absent, the lumen is projected
  Tensor shown{};  // u8: limits the projections further than to the inside of the head
  Tensor lumen{};  // u8
  std::vector<std::pair<std::string, std::string>> facts{};  // label and value, such as the model
  std::vector<std::string> warnings{};
};

/// One page that holds all its pictures, data and code. docs/report.md describes it.
std::string report_html(const ReportInput& given, const Graph& graph);

}  // namespace dtunet::vessel
