#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "layers/optimizer_options.hpp"
#include "models/modality.hpp"
#include "train/recipe/criterion_options.hpp"
#include "train/sampling/augmentation.hpp"

namespace dtunet::train {

/// Some of a recipe's keys, each with a valid value as JSON text.
using Overrides = std::map<std::string, std::string>;

/// A built-in recipe, or a JSON file that may name one as its "base".
Overrides read_recipe(const std::string& name_or_path);

/// As typed on a command line: text needs no quotes, and a list no brackets.
Overrides parse_setting(const std::string& key, const std::string& value);

/// Where both have a key, `later` wins.
Overrides overlay(const Overrides& earlier, Overrides later);

/// Everything besides the data that decides a run. docs/training.md describes each key. The values
/// here are DTUNet's; `usual_recipe` has those of the other architectures and losses.
struct Recipe {
  static constexpr int64_t kAllFolds = -1;
  static constexpr int64_t kNoFold = -2;

  /// The defaults of their architecture and loss, with these changes. Fails for keys that do not go
  /// together.
  static Recipe with(const Overrides& changes);
  /// Likewise, for a caller who has more to check first and then calls `expect_consistent`.
  static Recipe unchecked(const Overrides& changes);
  static Recipe from_json(const std::string& text);
  std::string to_json() const;
  Overrides settings() const;

  /// Fails, naming the keys, unless this can continue a run that was begun with `earlier`.
  void expect_to_continue(const Recipe& earlier) const;

  /// Whether some patches have synthetic vessels.
  bool paints() const { return phantoms || phantom_share > 0 || painted_share > 0; }
  /// The share of patches that are the data set's own.
  double plain_share() const;

  /// Whether the network is scored after so many steps.
  bool validates_after(int64_t step) const;

  models::Architecture::Kind architecture = models::Architecture::Kind::dtunet;
  int64_t width = 32;
  models::Target target = models::Target::lumen;
  std::string init;
  bool keep_preprocessing = true;  // of that model; else it gets a new one's
  std::vector<std::string> frozen;
  std::array<double, 3> stages{1, 1, 1};  // shares of the steps
  bool freeze_skeleton = true;

  bool phantoms = false;     // instead of a data set
  double phantom_share = 0;  // of the patches, beside a data set
  double painted_share = 0;  // of those that are the data set's with synthetic vessels added
  std::string teacher;       // a model that labels the scans which have no label
  int64_t fold = 0;
  bool swap_split = false;
  std::optional<models::Modality> modality;
  std::optional<bool> brain_mask;
  bool z_score = false;
  std::array<int64_t, 3> patch{64, 64, 64};      // along superior, anterior, right
  std::optional<std::array<int64_t, 3>> window;  // of the model, likewise; else the patch
  Augmentation augmentation = Augmentation::dtunet;
  bool flips = true;
  double elastic = 2;

  Loss loss = Loss::usual;
  double alpha = 0.2;
  double alpha_onset = 0;  // a share of the steps
  std::optional<int64_t> iterations;
  bool skeleton_gradient = true;
  double skeleton_weight = 0.5;
  double cldice_weight = 0.5;
  double recall_weight = 1;
  double cross_entropy_weight = 0;

  int64_t steps = 20'000;
  int64_t batch = 4;
  int64_t seed = 0;
  layers::OptimizerOptions::Method optimizer = layers::OptimizerOptions::Method::adam;
  double rate = 1e-3;
  bool linear_decay = false;
  double momentum = 0.99;
  double settled_norms = 0;  // a share of the steps
  double weight_decay = 5e-4;
  std::string precision = "auto";

  bool half_size = false;  // the models' convolutions are stored in bf16
  std::optional<int64_t> validate_every;
  double checkpoint_seconds = 300;
};

}  // namespace dtunet::train
