#include "train/recipe/recipe_defaults.hpp"

#include <algorithm>

#include "models/settings.hpp"
#include "tensor/error.hpp"
#include "train/recipe/stages.hpp"

namespace dtunet::train {
namespace {

using Kind = models::Architecture::Kind;

bool is_topology_aware(Kind architecture, Loss loss) {
  return has_two_outputs(architecture) &&
         (architecture != Kind::cascade || loss == Loss::topology_aware);
}

void expect_to_suit_phantoms(const Recipe& recipe) {
  if (recipe.plain_share() < 0) fail("phantom_share and painted_share add up to over 1; lower one");
  if (recipe.phantoms && !recipe.modality)
    fail("phantoms need a modality; use the recipe ct or mr");
  if (recipe.phantoms && recipe.fold != Recipe::kNoFold)
    fail("phantoms have no folds; give --fold none");
  if (recipe.z_score)
    fail("a Z-score needs whole scans, which phantoms are not; set z_score=false");
  if (recipe.target == models::Target::distance || recipe.target == models::Target::heatmap ||
      recipe.loss == Loss::skeleton_recall) {
    fail("phantoms have only a lumen and a centerline as labels; choose another target or loss");
  }
}

void expect_changes_to_matter(const Recipe& recipe) {
  const bool cascade = recipe.architecture == Kind::cascade;
  const bool fine_tunes = cascade && recipe.stages[2] > 0;
  const bool own_loss = fine_tunes && recipe.loss == Loss::usual;
  const bool thins = skeletonises(recipe.loss);
  struct Condition {
    const char* key;
    bool holds;
    const char* needs;
  };
  const Condition conditions[] = {
      {"alpha", thins || is_topology_aware(recipe.architecture, recipe.loss),
       "the topology-aware loss between two decoders, or a cldice loss"},
      {"alpha_onset", thins, "a cldice loss"},
      {"iterations", thins, "a cldice loss"},
      {"skeleton_gradient", thins, "a cldice loss"},
      {"skeleton_weight", own_loss, "the cascade's own loss in fine-tuning"},
      {"cldice_weight", own_loss, "the cascade's own loss in fine-tuning"},
      {"recall_weight", recipe.loss == Loss::skeleton_recall, "the loss skeleton-recall"},
      {"cross_entropy_weight", recipe.target == models::Target::lumen, "the target lumen"},
      {"augmentation", !recipe.phantoms, "a data set"},
      {"phantom_share", !recipe.phantoms, "a data set"},
      {"painted_share", !recipe.phantoms, "a data set"},
      {"teacher", !recipe.phantoms, "a data set"},
      {"keep_preprocessing", !recipe.init.empty(), "a model to fine-tune"},
      {"flips", !recipe.phantoms, "a data set"},
      {"elastic", !recipe.phantoms, "a data set"},
      {"settled_norms", !has_instance_norm(recipe.architecture), "batch norm"},
      {"stages", cascade, "a cascade"},
      {"freeze_skeleton", fine_tunes, "a cascade's fine-tuning"},
      {"momentum", recipe.optimizer == layers::OptimizerOptions::Method::sgd, "the optimiser sgd"}};
  const Overrides given = recipe.settings();
  const Overrides usual = usual_recipe(recipe.architecture, recipe.loss).settings();
  for (const auto& [key, holds, needs] : conditions) {
    if (!holds && given.at(key) != usual.at(key))
      fail("{} has an effect only with {}; leave it out, or give {}", key, needs, usual.at(key));
  }
}

}  // namespace

Recipe usual_recipe(Kind architecture, Loss loss) {
  Recipe recipe;
  recipe.architecture = architecture;
  recipe.width = usual_width(architecture);
  recipe.loss = loss;
  if (!is_topology_aware(architecture, loss) && !skeletonises(loss)) recipe.alpha = 0;
  if (loss == Loss::cldice_euler || loss == Loss::cldice_boolean) {
    recipe.iterations = 5;
    recipe.skeleton_gradient = false;
  }
  if (loss == Loss::skeleton_recall) recipe.cross_entropy_weight = 1;
  if (!has_instance_norm(architecture)) return recipe;

  constexpr int64_t kEpochs = 750;
  recipe.z_score = true;
  std::ranges::reverse_copy(models::kCascadeWindow, recipe.patch.begin());
  recipe.augmentation = Augmentation::nnunet;
  recipe.elastic = 0;
  recipe.steps = kEpochs * 250;
  recipe.batch = 2;
  recipe.optimizer = layers::OptimizerOptions::Method::sgd;
  recipe.rate = 0.01;
  recipe.linear_decay = true;
  recipe.weight_decay = 3e-5;
  if (skeletonises(loss)) recipe.alpha = 0.5;
  if (loss == Loss::cldice_soft) recipe.alpha_onset = 100.0 / kEpochs;
  return recipe;
}

void expect_consistent(const Recipe& recipe) {
  const std::string loss = recipe.settings().at("loss");
  if (recipe.target != models::Target::lumen) {
    if (recipe.architecture != Kind::single_decoder)
      fail("the target {0} needs a single decoder; use the recipe unet-{0}",
           name_of(recipe.target));
    if (recipe.loss != Loss::usual) fail("the loss {} needs the target lumen", loss);
  }
  if (const bool two = has_two_outputs(recipe.architecture);
      recipe.loss != Loss::usual && two != (recipe.loss == Loss::topology_aware)) {
    fail("the loss {} does not suit {}, which has {}; choose another loss or architecture", loss,
         name_of(recipe.architecture), two ? "two outputs" : "one output");
  }
  if (skeletonises(recipe.loss) && recipe.loss != Loss::cldice_soft && !recipe.iterations)
    fail("the loss {} needs a number of iterations; only the soft skeleton has auto", loss);
  if (skeletonises(recipe.loss) && recipe.alpha == 0)
    fail("with alpha 0 the loss {} is plain Dice; give --alpha 0.5, or the loss auto", loss);
  if (recipe.swap_split && recipe.fold == Recipe::kNoFold)
    fail("swap_split needs a fold to swap; give --fold a number, or all");
  if (recipe.swap_split && !recipe.teacher.empty())
    fail("swap_split would validate on the teacher's labels; leave one of them out");
  if (recipe.paints()) expect_to_suit_phantoms(recipe);
  expect_changes_to_matter(recipe);
  stages_of(recipe);
}

}  // namespace dtunet::train
