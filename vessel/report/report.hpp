#pragma once

#include <string>
#include <utility>
#include <vector>

#include "io/grid.hpp"
#include "vessel/graph/graph.hpp"

namespace dtunet::vessel {

/// The volumes lie on `grid`, on either device.
struct ReportInput {
  std::string name;
  io::Grid grid;
  Tensor image{};  // the f32 scan; if it is absent, the lumen is projected
  Tensor shown{};  // u8: the voxels of the image to project, such as the brain; absent for all
  Tensor lumen{};  // u8
  std::vector<std::pair<std::string, std::string>> facts{};  // label and value, such as the model
  std::vector<std::string> warnings{};
};

/// One page that holds all its pictures, data and code. docs/report.md describes it.
std::string report_html(const ReportInput& input, const Graph& graph);

}  // namespace dtunet::vessel
