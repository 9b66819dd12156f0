#pragma once

#include "models/model_file.hpp"
#include "train/data/dataset.hpp"
#include "train/recipe/recipe.hpp"

namespace dtunet::train {

/// The keys of a recipe that a model to fine-tune implies.
Overrides recipe_of(const models::Settings& settings);

/// The model before the first step: a new one for this data set, or the recipe's `init`, whose
/// description it keeps. Fails if the recipe or the data contradict that one.
models::Model starting_model(const Recipe& recipe, const DataSet& data);

/// For a model that has had `steps` steps on so many scans since it was described as `origin`.
/// It has no time and no path in it, so equal runs give equal files.
std::string describe_training(const Recipe& recipe, int64_t steps, size_t scans,
                              const std::string& origin);

}  // namespace dtunet::train
