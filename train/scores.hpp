#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "models/architecture.hpp"

namespace dtunet::train {

/// From 0 to 1.
struct Score {
  double dice = 0;     // of the lumens
  double overlap = 0;  // of the centerlines

  /// The one that chooses the best model.
  double merit(models::Target target) const {
    return target == models::Target::lumen ? dice : overlap;
  }
};

/// The scores of the held-out cases after so many steps.
struct Validation {
  int64_t step = 0;
  std::vector<std::string> names;
  std::vector<Score> scores;
};

struct FoldScores {
  int64_t fold = 0;
  Validation best;
};

Score mean(const std::vector<Score>& scores);
/// The sample's standard deviation; 0 for a single score.
Score spread(const std::vector<Score>& scores);

/// Over the validation cases of several folds.
struct FoldSummary {
  explicit FoldSummary(const std::vector<FoldScores>& folds);

  Score mean;
  Score spread_of_cases;
  Score spread_of_folds;
};

/// A row for each case, one for each fold, and those of `FoldSummary`.
std::string scores_csv(const std::vector<FoldScores>& folds);

}  // namespace dtunet::train
