#pragma once

#include "train/recipe/recipe.hpp"

namespace dtunet::train {

/// How the papers train this architecture with this loss.
Recipe usual_recipe(models::Architecture::Kind architecture, Loss loss);

/// Fails for keys that do not go together, and for one that was changed but would have no effect.
void expect_consistent(const Recipe& recipe);

}  // namespace dtunet::train
