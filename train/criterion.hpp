#pragma once

#include "autograd/losses.hpp"
#include "train/recipe/criterion_options.hpp"
#include "train/sampling/batch.hpp"

namespace dtunet::train {

/// The loss that a recipe asks for, from the network's logits on a batch.
class Criterion {
 public:
  Criterion(const CriterionOptions& options, models::Architecture::Kind architecture, Stage stage,
            Batch batch, kernels::ProcessGroup process_group);

  /// Before each step, outside any capture.
  void prepare(int64_t step_from_0) const;

  autograd::Variable operator()(const std::vector<autograd::Variable>& logits) const;

 private:
  autograd::Variable main_loss(const std::vector<autograd::Variable>& logits) const;
  /// With the kind of Dice that the architecture's paper uses.
  autograd::Variable overlap(kernels::Overlaps terms,
                             const std::vector<autograd::Variable>& outputs,
                             const std::vector<Tensor>& labels) const;
  autograd::Variable with_skeleton(const autograd::Variable& logits) const;

  CriterionOptions options_;
  bool second_paper_;
  Stage stage_;
  Batch batch_;
  kernels::ProcessGroup process_group_;
  Tensor onset_;
  Tensor noise_keys_;
};

}  // namespace dtunet::train
