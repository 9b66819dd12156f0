#include "train/recipe/stages.hpp"

#include <array>
#include <cmath>
#include <numeric>

#include "models/cascade.hpp"
#include "tensor/error.hpp"

namespace dtunet::train {

std::vector<StageSpan> stages_of(const Recipe& recipe) {
  if (recipe.architecture != models::Architecture::Kind::cascade)
    return {{Stage::whole, 0, recipe.steps}};
  const double all = std::accumulate(recipe.stages.begin(), recipe.stages.end(), 0.0);
  std::vector<StageSpan> spans;
  double so_far = 0;
  for (const Stage stage : {Stage::segmentation, Stage::skeleton, Stage::whole}) {
    const double share = recipe.stages.at(static_cast<size_t>(stage));
    if (share == 0) continue;
    so_far += share;
    const int64_t begin = spans.empty() ? 0 : spans.back().end;
    const int64_t end = std::llround(static_cast<double>(recipe.steps) * so_far / all);
    if (end == begin) {
      fail("{} step(s) leave none for the {} stage; give more --steps", recipe.steps,
           name_of(stage));
    }
    spans.push_back({stage, begin, end});
  }
  if (spans.empty()) fail("stages must give at least one stage a share above 0");
  return spans;
}

StageSpan stage_at(const Recipe& recipe, int64_t step) {
  const std::vector<StageSpan> spans = stages_of(recipe);
  for (const StageSpan& span : spans) {
    if (step < span.end) return span;
  }
  return spans.back();
}

std::string_view name_of(Stage stage) {
  constexpr std::array<std::string_view, 3> kNames{"segmentation", "skeleton", "fine-tuning"};
  return kNames.at(static_cast<size_t>(stage));
}

TrainStepOptions train_step_options(const Recipe& recipe, const models::Architecture& architecture,
                                    const StageSpan& span, int soft_iterations) {
  const int64_t steps = span.end - span.begin;
  TrainStepOptions options{
      .architecture = architecture,
      .stage = span.stage,
      .criterion = {.target = recipe.target,
                    .loss = recipe.loss,
                    .alpha = recipe.alpha,
                    .onset_steps = recipe.alpha_onset * static_cast<double>(steps),
                    .iterations = static_cast<int>(recipe.iterations.value_or(soft_iterations)),
                    .skeleton_gradient = recipe.skeleton_gradient,
                    .skeleton_weight = recipe.skeleton_weight,
                    .cldice_weight = recipe.cldice_weight,
                    .recall_weight = recipe.recall_weight,
                    .cross_entropy_weight = recipe.cross_entropy_weight,
                    .seed = static_cast<uint64_t>(recipe.seed)},
      .optimizer = {recipe.optimizer, recipe.rate, recipe.weight_decay, recipe.momentum,
                    recipe.linear_decay ? steps : 0},
      .frozen = recipe.frozen};
  if (recipe.settled_norms > 0)
    options.settle_norms_after =
        std::llround((1 - recipe.settled_norms) * static_cast<double>(steps));
  if (architecture.kind == models::Architecture::Kind::cascade && span.stage == Stage::whole &&
      recipe.freeze_skeleton) {
    options.frozen.push_back(models::Cascade::kSkeleton);
  }
  return options;
}

}  // namespace dtunet::train
