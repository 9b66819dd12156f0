#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kernels/launch.hpp"
#include "kernels/peers.hpp"
#include "layers/optimiser_options.hpp"
#include "layers/parameters.hpp"
#include "models/architecture.hpp"
#include "train/batch.hpp"
#include "train/objective_options.hpp"

namespace dtunet::train {

struct LearnerOptions {
  models::Architecture architecture{};
  Stage stage = Stage::whole;
  ObjectiveOptions objective{};
  layers::OptimiserOptions optimiser{};
  std::vector<std::string> frozen{};  // parameters whose names start so stay as they are
  kernels::Peers peers{};
  std::optional<int64_t> settle_norms_after{};  // steps; then batch norms act as in inference
};

/// A new network's weights, in f32 on the CPU.
layers::StateDict initial_weights(const models::Architecture& architecture, uint64_t seed);

/// A network with its loss and optimiser. The whole step is one recording.
class Learner {
 public:
  /// Copies the weights. Every step reads `batch`, whose image sets the device and the precision.
  Learner(const LearnerOptions& options, const layers::StateDict& weights, const Batch& batch);
  ~Learner();

  /// Runs step `number`, counted from 0, or queues it on a GPU. Its loss, over all peers' patches,
  /// is the one f32 element of the result.
  const Tensor& step(int64_t number);

  /// What a step consists of, for timing.
  const std::vector<kernels::Launch>& launches() const;

  /// Copies, in f32 on the CPU. Together with the step's number they are the whole state.
  layers::StateDict weights() const;
  layers::StateDict optimiser_state() const;
  void restore_optimiser(const layers::StateDict& state);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace dtunet::train
