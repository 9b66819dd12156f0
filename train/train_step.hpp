#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kernels/runtime/launch.hpp"
#include "kernels/runtime/process_group.hpp"
#include "layers/optimizer_options.hpp"
#include "layers/parameters.hpp"
#include "models/architecture.hpp"
#include "train/recipe/criterion_options.hpp"
#include "train/sampling/batch.hpp"

namespace dtunet::train {

struct TrainStepOptions {
  models::Architecture architecture{};
  Stage stage = Stage::whole;
  CriterionOptions criterion{};
  layers::OptimizerOptions optimizer{};
  std::vector<std::string> frozen{};  // parameters whose names start so stay as they are
  kernels::ProcessGroup process_group{};
  std::optional<int64_t> settle_norms_after{};  // steps; then batch norms act as in inference
};

/// A new network's weights, in f32 on the CPU.
layers::StateDict initial_weights(const models::Architecture& architecture, uint64_t seed);

/// A network with its loss and optimizer. The whole step is captured.
class TrainStep {
 public:
  /// Copies the weights. Every step reads `batch`, whose image sets the device and the precision.
  TrainStep(const TrainStepOptions& options, const layers::StateDict& weights, const Batch& batch);
  ~TrainStep();

  /// Runs step `number`, counted from 0, or queues it on a GPU. Its loss, over all ranks' patches,
  /// is the one f32 element of the result.
  const Tensor& step(int64_t number);

  /// What a step consists of, for timing.
  const std::vector<kernels::Launch>& launches() const;

  /// Copies, in f32 on the CPU. Together with the step's number they are the whole state.
  layers::StateDict weights() const;
  layers::StateDict optimizer_state() const;
  void restore_optimizer(const layers::StateDict& state);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace dtunet::train
