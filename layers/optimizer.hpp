#pragma once

#include "kernels/nn/optimizers.hpp"
#include "layers/optimizer_options.hpp"
#include "layers/parameters.hpp"

namespace dtunet::layers {

/// Adam or SGD over fp32 master weights. Weights, gradients and each kind of state lie in one
/// buffer, so a step is one kernel and, among peers, one sum.
class Optimizer {
 public:
  /// Copies the named weights into the buffer. Build the network on `weights()`, then `attach` it.
  Optimizer(const StateDict& initial, const OptimizerOptions& options, Device device);

  const StateDict& weights() const { return weights_; }
  void attach(std::map<std::string, Variable> learned);

  /// Before each step, outside any recording.
  void prepare(int64_t step_from_0) const;

  /// Uses up the gradients that `backward` left, added over the peers.
  void step(const kernels::ProcessGroup& process_group) const;

  /// As copies on the CPU.
  StateDict state() const;
  void restore(const StateDict& state) const;

 private:
  StateDict views_of(const Tensor& buffer) const;

  OptimizerOptions options_;
  std::vector<std::string> state_names_;
  std::map<std::string, Shape> shapes_;
  kernels::OptimizerBuffers buffers_;
  StateDict weights_;
  StateDict gradients_;
  std::map<std::string, Variable> learned_;
};

}  // namespace dtunet::layers
