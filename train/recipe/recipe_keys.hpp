#pragma once

#include <functional>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "train/recipe/recipe.hpp"

namespace dtunet::train {

/// How one member of a recipe is spelled in files, on the command line and in checkpoints.
struct RecipeKey {
  using Json = nlohmann::ordered_json;

  std::string name;
  std::string expected;                            // completes "NAME must be"
  std::function<bool(const Json&, Recipe&)> read;  // false for any other value
  std::function<Json(const Recipe&)> write;
};

const std::vector<RecipeKey>& recipe_keys();

}  // namespace dtunet::train
