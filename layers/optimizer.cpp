#include "layers/optimizer.hpp"

#include <utility>

#include "kernels/nn/elementwise.hpp"
#include "kernels/runtime/layer_name.hpp"
#include "tensor/error.hpp"

namespace dtunet::layers {
namespace {

using Method = OptimizerOptions::Method;
using Names = std::vector<std::string>;

/// Each view starts as aligned as a tensor of its own would.
int64_t room_for(const Shape& shape) {
  constexpr int64_t kStep = kAlignment / sizeof(float);
  return (element_count(shape) + kStep - 1) / kStep * kStep;
}

}  // namespace

Optimizer::Optimizer(const StateDict& initial, const OptimizerOptions& options, Device device)
    : options_(options),
      state_names_(options.method == Method::adam ? Names{"mean/", "square/"}
                                                  : Names{"velocity/"}) {
  int64_t size = 0;
  for (const auto& [name, tensor] : initial) size += room_for(shapes_[name] = tensor.shape());
  const auto zeros = [&](int64_t count) { return Tensor::zeros({count}, DType::f32, device); };
  buffers_ = {zeros(size), zeros(size), {}, zeros(2)};
  while (buffers_.state.size() < state_names_.size()) buffers_.state.push_back(zeros(size));
  weights_ = views_of(buffers_.weights);
  gradients_ = views_of(buffers_.gradients);
  for (const auto& [name, tensor] : initial)
    weights_.at(name).copy_from(kernels::convert(tensor, DType::f32));
}

StateDict Optimizer::views_of(const Tensor& buffer) const {
  StateDict views;
  int64_t offset = 0;
  for (const auto& [name, shape] : shapes_) {
    views[name] = buffer.slice(offset, offset + element_count(shape)).reshape(shape);
    offset += room_for(shape);
  }
  return views;
}

void Optimizer::attach(std::map<std::string, Variable> learned) {
  learned_ = std::move(learned);
  for (const auto& [name, parameter] : learned_) parameter.set_gradient_home(gradients_.at(name));
}

void Optimizer::prepare(int64_t step_from_0) const {
  const double spent = options_.decay_steps > 0 ? static_cast<double>(step_from_0) /
                                                      static_cast<double>(options_.decay_steps)
                                                : 0;
  const double rate = options_.rate * (1 - spent);
  options_.method == Method::adam ? kernels::prepare_adam(buffers_, step_from_0, rate)
                                  : kernels::prepare_sgd(buffers_, rate);
}

void Optimizer::step(const kernels::ProcessGroup& process_group) const {
  const kernels::LayerScope scope(kernels::LayerName("optimiser"));
  // A parameter that gets no gradient, like a bias before a norm, keeps the zeros it began with.
  for (const auto& [name, parameter] : learned_) {
    const Tensor gradient = parameter.take_grad();
    const Tensor& home = gradients_.at(name);
    if (gradient.defined() && gradient.raw() != home.raw()) kernels::assign(home, gradient);
  }
  process_group.all_reduce(buffers_.gradients);
  options_.method == Method::adam
      ? kernels::adam(buffers_, options_.weight_decay)
      : kernels::sgd(buffers_, options_.momentum, options_.weight_decay);
}

StateDict Optimizer::state() const {
  StateDict copies;
  for (size_t i = 0; i < state_names_.size(); ++i) {
    const std::string& kind = state_names_[i];
    for (const auto& [name, view] : views_of(buffers_.state[i].clone().to(Device::cpu())))
      copies[kind + name] = view;
  }
  return copies;
}

void Optimizer::restore(const StateDict& state) const {
  for (size_t i = 0; i < state_names_.size(); ++i) {
    const std::string& kind = state_names_[i];
    for (const auto& [name, view] : views_of(buffers_.state[i])) {
      const auto found = state.find(kind + name);
      if (found == state.end()) fail("the optimiser's state lacks {}{}", kind, name);
      view.copy_from(found->second);
    }
  }
}

}  // namespace dtunet::layers
