#pragma once

#include <filesystem>
#include <vector>

#include "train/run.hpp"

namespace dtunet::train {

struct TrainingRequest {
  std::filesystem::path data_set;
  std::filesystem::path folder;
  Overrides changes;  // to the default recipe, to the model to fine-tune, or to the resumed run
  bool resume = false;
};

struct TrainingOutcome {
  Recipe recipe;
  std::vector<RunOutcome> runs;  // those that were begun
  bool finished = false;         // or else interrupted

  /// Of the runs that have been validated.
  std::vector<FoldScores> scores() const;
};

/// From a data set to models: trains the recipe's fold, or all folds one after the other.
/// Every rank calls it.
TrainingOutcome train_folds(const TrainingRequest& request, const RunContext& context);

}  // namespace dtunet::train
