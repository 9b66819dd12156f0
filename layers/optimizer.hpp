#pragma once

#include "kernels/nn/optimizers.hpp"
#include "layers/optimizer_options.hpp"
#include "layers/parameters.hpp"

namespace dtunet::layers {

/// Adam or SGD over fp32 master weights. Weights, gradients and each kind of state lie in one
/// buffer, so a step is one kernel and, among ranks, one all-reduce.
class Optimizer {
 public:
  /// Moves the parameters, which must be f32 and on one device, into its buffer.
  explicit Optimizer(NamedParameters parameters, const OptimizerOptions& options = {});

  /// Uses up the gradients that `backward` left, summed over the group. A parameter without one has
  /// a gradient of zero; if all have none, it fails. It can be captured.
  void step(const kernels::ProcessGroup& process_group = {}) const;

  /// For a resumed run: how many steps have been taken.
  void set_steps(int64_t steps) const;

  /// As copies on the CPU.
  StateDict state() const;
  void restore(const StateDict& state) const;

 private:
  StateDict views_of(const Tensor& buffer) const;

  OptimizerOptions options_;
  std::vector<std::string> state_names_;
  NamedParameters parameters_;
  kernels::OptimizerBuffers buffers_;
  StateDict gradients_;
};

}  // namespace dtunet::layers
