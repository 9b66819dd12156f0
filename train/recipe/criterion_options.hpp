#pragma once

#include <cstdint>

#include "models/architecture.hpp"

namespace dtunet::train {

/// `usual` is the loss of the architecture's paper. docs/cascade.md has the formulas.
enum class Loss {
  usual,
  topology_aware,
  cldice_soft,
  cldice_euler,
  cldice_boolean,
  skeleton_recall
};

/// Whether the loss thins the predicted lumen by an algorithm.
constexpr bool skeletonises(Loss loss) {
  return loss == Loss::cldice_soft || loss == Loss::cldice_euler || loss == Loss::cldice_boolean;
}

/// What learns: a cascade's first or second network alone, or the model as a whole.
enum class Stage { segmentation, skeleton, whole };

struct CriterionOptions {
  models::Target target = models::Target::lumen;
  Loss loss = Loss::usual;

  double alpha = 0.2;      // clDice's share of the topology-aware loss, or beside Dice
  double onset_steps = 0;  // over so many that share rises from 0
  int iterations = 5;      // of the skeleton
  bool skeleton_gradient = true;

  // Beside the lumen's Dice, in the cascade's loss and with Skeleton Recall.
  double skeleton_weight = 0.5;
  double cldice_weight = 0.5;
  double recall_weight = 1;

  double cross_entropy_weight = 0;  // of the lumen, on top of any loss

  // These decide the skeleton's noise.
  uint64_t seed = 0;
  int rank = 0;
};

}  // namespace dtunet::train
