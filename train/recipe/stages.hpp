#pragma once

#include <string_view>
#include <vector>

#include "train/recipe/recipe.hpp"
#include "train/train_step.hpp"

namespace dtunet::train {

/// The steps from `begin` to before `end`, with an optimizer and a schedule of their own.
struct StageSpan {
  Stage stage;
  int64_t begin;
  int64_t end;
};

/// Up to three for a cascade, and else one. Fails if one with a share of the steps would get none.
std::vector<StageSpan> stages_of(const Recipe& recipe);

/// The stage of a step, counted from 0. Before the first step it is the first, and after the last
/// the last.
StageSpan stage_at(const Recipe& recipe, int64_t step);

std::string_view name_of(Stage stage);

/// All but the process group and the rank. `soft_iterations` serves where the recipe names no
/// number.
TrainStepOptions train_step_options(const Recipe& recipe, const models::Architecture& architecture,
                                    const StageSpan& span, int soft_iterations);

}  // namespace dtunet::train
