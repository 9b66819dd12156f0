#pragma once

#include <string>
#include <vector>

#include "train/recipe/recipe.hpp"
#include "train/scores.hpp"

namespace dtunet::train {

/// How a run has gone so far.
struct History {
  // One for each step.
  std::vector<float> losses;
  std::vector<float> seconds;

  std::vector<Validation> validations;

  int64_t steps() const { return std::ssize(losses); }
  bool ends_with_validation() const;

  /// In the stage that was validated last, the latest of those with the highest mean merit. Null
  /// before the first.
  const Validation* best(const Recipe& recipe) const;

  // These are 0 before the first step.
  /// The mean of the last few, because one batch says little.
  double recent_loss() const;
  /// Of the latest stage.
  double median_seconds(const Recipe& recipe) const;

  /// A row for each step.
  std::string to_csv() const;
};

}  // namespace dtunet::train
