#pragma once

#include "vessel/graph/build.hpp"
#include "vessel/graph/totals.hpp"
#include "vessel/jobs/graph_files.hpp"

namespace dtunet::vessel {

/// From a mask's file to its graph's files.
struct GraphJob {
  std::filesystem::path mask;
  std::filesystem::path output_folder;
  GraphOptions options{};
  std::set<GraphFormat> further_formats{GraphFormat::report};
  /// The scan that the mask belongs to: for the report's pictures, and to register the atlas to.
  std::optional<std::filesystem::path> scan{};
  std::optional<std::filesystem::path> atlas{};
  Device device = Device::cpu();

  struct Outcome {
    GraphTotals totals;
    std::filesystem::path overview;  // the report, or the table if there is none
    std::vector<std::string> warnings;
  };
  Outcome run() const;
};

}  // namespace dtunet::vessel
