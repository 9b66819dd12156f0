#include "layers/parameters.hpp"

#include <algorithm>
#include <utility>

#include "kernels/device/random.hpp"
#include "kernels/nn/elementwise.hpp"
#include "tensor/error.hpp"

namespace dtunet::layers {
namespace {

const Tensor& stored_tensor(const StateDict& state, const std::string& name, const Shape& shape) {
  const auto found = state.find(name);
  if (found == state.end()) fail("the tensor {} is missing", name);
  const Tensor& tensor = found->second;
  if (tensor.shape() != shape) {
    fail("the tensor {} has the shape {}, not {}", name, to_string(tensor.shape()),
         to_string(shape));
  }
  return tensor;
}

}  // namespace

Parameters::Parameters(StateDict stored, DType activations, Device device)
    : stored_(std::move(stored)), dtype_(sum_dtype(activations)), device_(device) {}

Parameters::Parameters(uint64_t seed, DType activations, Device device)
    : seed_(seed), dtype_(sum_dtype(activations)), device_(device) {}

Variable Parameters::take(const std::string& name, const Shape& shape, float low, float high) {
  const Tensor value = find_or_make(name, shape, low, high);
  const auto freezes = [&](const std::string& prefix) { return name.starts_with(prefix); };
  if (!training || std::ranges::any_of(training->frozen, freezes)) return constants_[name] = value;
  return learned_[name] = Variable::parameter(value, name);
}

Tensor Parameters::take_statistic(const std::string& name, const Shape& shape, float value) {
  return constants_[name] = find_or_make(name, shape, value, value);
}

Tensor Parameters::find_or_make(const std::string& name, const Shape& shape, float low,
                                float high) const {
  if (constants_.contains(name) || learned_.contains(name))
    fail("two layers have the tensor {}; give each layer a name of its own", name);
  if (!stored_) {
    const uint64_t key = kernels::random_key(seed_, name);
    return kernels::random_uniform(shape, dtype_, device_, key, low, high);
  }
  const Tensor& stored = stored_tensor(*stored_, name, shape);
  const Tensor value = kernels::convert(stored.to(device_), dtype_);
  return value.raw() == stored.raw() ? value.clone() : value;
}

StateDict Parameters::state_dict() const {
  StateDict state = constants_;
  for (const auto& [name, parameter] : learned_) state[name] = parameter.value();
  return state;
}

void Parameters::load_state_dict(const StateDict& state) {
  expect_trainable("load_state_dict");
  const StateDict own = state_dict();
  for (const auto& [name, tensor] : own) stored_tensor(state, name, tensor.shape());
  for (const auto& named : state) {
    // PyTorch's batch norm counts its batches, which only a cumulative average needs.
    if (!own.contains(named.first) && !named.first.ends_with(".num_batches_tracked"))
      fail("the network has no tensor {}", named.first);
  }
  for (const auto& [name, tensor] : own) tensor.copy_from(kernels::convert(state.at(name), dtype_));
}

void Parameters::train() {
  expect_trainable("train");
  *train_mode_ = true;
}

void Parameters::expect_trainable(std::string_view action) const {
  if (!training) fail("{} needs a network that was constructed for training", action);
}

}  // namespace dtunet::layers
