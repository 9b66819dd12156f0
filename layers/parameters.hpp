#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "autograd/variable.hpp"
#include "kernels/runtime/process_group.hpp"

namespace dtunet::layers {

using autograd::Variable;

/// Tensors under PyTorch's names and in its layouts.
using StateDict = std::map<std::string, Tensor>;
using NamedParameters = std::map<std::string, Variable>;

/// Where layers get their tensors as they are constructed: from stored weights or, for a new
/// network, at random. A network's constructor is thus the only description of its weights.
class Parameters {
 public:
  /// `activations` is the type that the network computes in. Parameters take that of its sums.
  /// Stored tensors are copied, so a later change to them reaches no network.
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

  /// Everything taken so far. The tensors are the network's own, not copies.
  StateDict state_dict() const;
  /// Of those, what training changes by gradients.
  const NamedParameters& named_parameters() const { return learned_; }

  /// Overwrites every tensor, or none: it fails unless names and shapes are the same. Not for an
  /// inference network, whose weights are packed; construct that from the state dict.
  void load_state_dict(const StateDict& state);

  /// Which statistics batch norms use. A network that is to be trained starts in train mode.
  void train();
  void eval() { *train_mode_ = false; }
  /// For a layer to keep.
  std::shared_ptr<const bool> train_mode() const {
    return training ? train_mode_ : std::make_shared<bool>(false);
  }

 private:
  Tensor find_or_make(const std::string& name, const Shape& shape, float low, float high) const;
  void expect_trainable(std::string_view action) const;

  std::optional<StateDict> stored_;
  uint64_t seed_ = 0;
  DType dtype_;
  Device device_;
  StateDict constants_;
  NamedParameters learned_;
  std::shared_ptr<bool> train_mode_ = std::make_shared<bool>(true);
};

}  // namespace dtunet::layers
