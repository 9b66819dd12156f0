#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "autograd/variable.hpp"
#include "kernels/runtime/process_group.hpp"

namespace dtunet::layers {

using autograd::Variable;

/// Tensors under PyTorch's names and in its layouts.
using StateDict = std::map<std::string, Tensor>;

/// Where layers get their tensors as they are constructed: from stored weights or, for a new
/// network, at random. A network's constructor is thus the only description of its weights.
class Parameters {
 public:
  /// `activations` is the type that the network computes in. Parameters take that of its sums,
  /// and a stored tensor that has it already, on this device, is shared and not copied.
  Parameters(StateDict stored, DType activations, Device device);
  Parameters(uint64_t seed, DType activations, Device device);

  struct Training {
    std::vector<std::string> frozen{};  // names that start with one of these get no gradient
    kernels::ProcessGroup process_group{};
    Tensor norms_settled{};  // as `BatchNormState::settled`
  };
  /// Set it before constructing a network that is to be trained. Otherwise it is for inference.
  std::optional<Training> training;

  /// A new tensor is uniform from `low` to `high`. Fails if a stored one is missing or misshapen.
  Variable take(const std::string& name, const Shape& shape, float low, float high);
  /// Likewise, for what is not learned.
  Tensor take_statistic(const std::string& name, const Shape& shape, float value);

  /// Everything taken so far, and of that, what training changes by gradients.
  const StateDict& taken() const { return taken_; }
  const std::map<std::string, Variable>& learned() const { return learned_; }

 private:
  Tensor find_or_make(const std::string& name, const Shape& shape, float low, float high);

  std::optional<StateDict> stored_;
  uint64_t seed_ = 0;
  DType dtype_;
  Device device_;
  StateDict taken_;
  std::map<std::string, Variable> learned_;
};

}  // namespace dtunet::layers
