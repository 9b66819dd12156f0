#include "train/recipe/starting_model.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "models/cascade.hpp"
#include "train/train_step.hpp"

namespace dtunet::train {
namespace {

using Kind = models::Architecture::Kind;
using Scaling = models::IntensityScaling::Kind;
using models::Settings;
using models::Target;

/// A network that is unsure where exactly a thin line runs spreads it out and lowers its crest, so
/// at 0.5 the line would break up. Thinning narrows a wider band again. Such a band has far fewer
/// voxels than the vessel's lumen.
void set_target(Settings& settings, Target target) {
  const Settings usual = Settings::defaults(settings.modality);
  const std::map<Target, double> thresholds{{Target::lumen, usual.threshold},
                                            {Target::centerline, 0.1},
                                            {Target::distance, 0.3},
                                            {Target::heatmap, 0.2}};
  settings.target = target;

  settings.threshold = thresholds.at(target);
  settings.least_component_voxels = target == Target::lumen ? usual.least_component_voxels : 10;
}

/// Smoothing, seeds and bridges suit a network that is sure of a lumen. They would erase a band
/// around a centerline.
void drop_cleaning(Settings& settings) {
  settings.smoothing_voxels = settings.seed_threshold = settings.bridge_threshold = 0;
}

Settings usual_settings(models::Modality modality, const Recipe& recipe) {
  return recipe.paints() ? Settings::for_painted_vessels(modality) : Settings::defaults(modality);
}

/// Intensities and masking for the modality, with the recipe's choice of a brain mask.
void set_modality(Settings& settings, models::Modality modality, const Recipe& recipe) {
  const Settings usual = usual_settings(modality, recipe);
  settings.modality = modality;
  settings.intensity =
      recipe.z_score ? models::IntensityScaling{Scaling::z_score} : usual.intensity;
  settings.brain_mask = recipe.brain_mask.value_or(usual.brain_mask);
  settings.follows_vessels = usual.follows_vessels;
  settings.zero_outside_mask = settings.brain_mask && !recipe.paints();
}

void expect_new_skeleton_network_to_learn(const Recipe& recipe) {
  if (recipe.stages[1] > 0 || (recipe.stages[2] > 0 && !recipe.freeze_skeleton)) return;
  fail(
      "the skeleton network would keep its random weights; give its stage a share, or train the "
      "recipe unet");
}

Settings new_settings(const Recipe& recipe, const DataSet& data) {
  Settings settings = usual_settings(recipe.modality.value_or(data.modality), recipe);
  set_modality(settings, settings.modality, recipe);
  settings.architecture = {recipe.architecture, recipe.width};
  if (!recipe.paints()) settings.spacing_mm = data.spacing;
  return settings;
}

models::Model new_model(const Recipe& recipe, const DataSet& data) {
  if (recipe.architecture == Kind::cascade) expect_new_skeleton_network_to_learn(recipe);
  const Settings settings = new_settings(recipe, data);
  return {settings, initial_weights(settings.architecture, recipe.seed)};
}

/// A cascade whose first network is this U-Net, and whose second is new.
void extend_to_cascade(models::Model& unet, uint64_t seed) {
  unet.settings.architecture.kind = Kind::cascade;
  layers::StateDict weights = initial_weights(unet.settings.architecture, seed);
  for (const auto& [name, tensor] : unet.weights)
    weights.at(models::Cascade::kSegmentation + name) = tensor;
  unet.weights = std::move(weights);
}

models::Model model_to_fine_tune(const Recipe& recipe, const DataSet& data) {
  models::Model model = models::load_model(recipe.init);
  Settings& has = model.settings;
  const auto expect = [&](std::string_view key, const auto& kept, const auto& given) {
    if (kept == given) return;
    fail("{}: has {} {}, not {}, and fine-tuning keeps it; leave that setting out, or --init",
         recipe.init, key, kept, given);
  };
  if (has.architecture.kind == Kind::unet && recipe.architecture == Kind::cascade) {
    expect_new_skeleton_network_to_learn(recipe);
    extend_to_cascade(model, recipe.seed);
  }
  expect("architecture", name_of(has.architecture.kind), name_of(recipe.architecture));
  expect("width", has.architecture.width, recipe.width);
  if (!recipe.keep_preprocessing) {
    const Settings old = std::exchange(has, new_settings(recipe, data));
    has.architecture = old.architecture;
    has.description = old.description;
    return model;
  }
  expect("z_score", has.intensity.kind == Scaling::z_score, recipe.z_score);
  const models::Modality modality = recipe.modality.value_or(data.modality);
  if (modality != has.modality) set_modality(has, modality, recipe);
  if (recipe.brain_mask.value_or(has.brain_mask) != has.brain_mask) {
    has.brain_mask = !has.brain_mask;
    has.zero_outside_mask = has.brain_mask && !has.follows_vessels && !recipe.paints();
  }
  // Little overlap suits only the window that it was chosen for.
  const std::array<int64_t, 3> window = recipe.window.value_or(recipe.patch);
  if (!std::equal(window.rbegin(), window.rend(), has.window.begin()))
    has.overlap = std::max(has.overlap, Settings::defaults(modality).overlap);
  // Enlarging coarse scans would multiply the work and add nothing that could be learnt.
  for (int axis = 0; axis < 3 && has.spacing_mm && !recipe.paints(); ++axis) {
    double& mm = (*has.spacing_mm)[axis];
    if (data.spacing[axis] > mm * has.spacing_tolerance) mm = data.spacing[axis];
  }
  return model;
}

void expect_frozen_to_exist(const Recipe& recipe, const layers::StateDict& weights) {
  std::set<std::string> blocks;
  for (const auto& named : weights) blocks.insert(named.first.substr(0, named.first.find('.')));
  for (const std::string& prefix : recipe.frozen) {
    if (std::ranges::any_of(weights, [&](const auto& it) { return it.first.starts_with(prefix); }))
      continue;
    fail("frozen: no parameter's name starts with '{}'; they start with {}", prefix,
         fmt::join(blocks, ", "));
  }
}

}  // namespace

Overrides recipe_of(const Settings& settings) {
  Recipe recipe;
  recipe.architecture = settings.architecture.kind;
  recipe.width = settings.architecture.width;
  recipe.target = settings.target;
  recipe.z_score = settings.intensity.kind == Scaling::z_score;
  std::ranges::reverse_copy(settings.window, recipe.patch.begin());
  recipe.stages = {0, 0, 1};  // a cascade has been pretrained already
  const Overrides all = recipe.settings();
  Overrides implied;
  for (const char* key : {"architecture", "width", "target", "z_score", "patch"})
    implied[key] = all.at(key);
  if (recipe.architecture == Kind::cascade) implied["stages"] = all.at("stages");
  return implied;
}

models::Model starting_model(const Recipe& recipe, const DataSet& data) {
  models::Model model =
      recipe.init.empty() ? new_model(recipe, data) : model_to_fine_tune(recipe, data);
  if (model.settings.target != recipe.target) set_target(model.settings, recipe.target);
  if (recipe.target != Target::lumen) drop_cleaning(model.settings);
  if (model.settings.brain_mask && model.settings.modality != models::Modality::ct)
    fail("the brain mask needs CT, and this is MR; leave brain_mask out, or --set modality=ct");
  std::ranges::reverse_copy(recipe.window.value_or(recipe.patch), model.settings.window.begin());
  expect_frozen_to_exist(recipe, model.weights);
  // Through the stored form, so that no run ends in a model that would not open.
  model.settings = Settings::from_json(model.settings.to_json());
  return model;
}

std::string describe_training(const Recipe& recipe, int64_t steps, size_t scans,
                              const std::string& origin) {
  std::string source = recipe.phantoms ? "synthetic phantoms" : fmt::format("{} scan(s)", scans);
  if (!recipe.teacher.empty()) source += ", some model-labelled";
  if (recipe.painted_share > 0)
    source +=
        fmt::format(", {:.0f} % with synthetic vessels painted in", 100 * recipe.painted_share);
  if (recipe.phantom_share > 0)
    source += fmt::format(", and {:.0f} % from synthetic phantoms", 100 * recipe.phantom_share);
  return fmt::format("{} for {} steps of {} patches from {}, with seed {}.{}{}",
                     recipe.init.empty() ? "Trained from random weights" : "Fine-tuned", steps,
                     recipe.batch, source, recipe.seed,
                     origin.empty() ? "" : " Before that: ", origin);
}

}  // namespace dtunet::train
