#pragma once

#include <filesystem>
#include <functional>

#include "io/centerlines/centerlines.hpp"
#include "vessel/evaluation/vessels.hpp"
#include "vessel/jobs/given_masks.hpp"

namespace dtunet::vessel::evaluation {

/// The files of one case. Each side is a mask or a centerline file.
struct CaseFiles {
  struct Side {
    std::filesystem::path path;  ///< empty for a prediction that is missing, and counts as empty
    Kind kind = Kind::untold;
    std::optional<io::Coordinates> coordinates;
  };

  Side predicted;
  Side truth;
  std::optional<std::filesystem::path> region;
  std::optional<std::filesystem::path> territories;
  std::optional<int> ignored_label;  ///< where the truth has it, nothing is scored
  LabelClasses classes;
};

/// What they hold, on one grid.
struct Case {
  io::Grid grid;
  GivenSide predicted;
  GivenSide truth;
  Tensor region;
  Tensor territories;
};

using Warn = std::function<void(const std::vector<std::string>&)>;

/// The grid is that of the first volume among truth, prediction, region and territories. It grows
/// to hold both masks where one is a crop.
Case read_case(const CaseFiles& files, const Warn& warn);

}  // namespace dtunet::vessel::evaluation
