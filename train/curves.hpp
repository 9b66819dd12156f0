#pragma once

#include <string>

#include "train/history.hpp"
#include "train/recipe/recipe.hpp"

namespace dtunet::train {

/// A picture of the loss and, below it, of the validation scores. It needs at least one step.
std::string curves_svg(const History& history, const Recipe& recipe);

}  // namespace dtunet::train
