#include "layers/optimizer.hpp"

#include <utility>

#include "kernels/nn/elementwise.hpp"
#include "kernels/runtime/expect.hpp"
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

Optimizer::Optimizer(NamedParameters parameters, const OptimizerOptions& options)
    : options_(options),
      state_names_(options.method == Method::adam ? Names{"mean/", "square/"} : Names{"velocity/"}),
      parameters_(std::move(parameters)) {
  if (parameters_.empty()) fail("every parameter is frozen, so there is nothing to train");
  const Device device = parameters_.begin()->second.value().device();
  int64_t size = 0;
  for (const auto& [name, parameter] : parameters_) {
    const Tensor& value = parameter.value();
    kernels::expect_tensor(name, value, value.shape(), DType::f32, device);
    size += room_for(value.shape());
  }
  const auto zeros = [&] { return Tensor::zeros({size}, DType::f32, device); };
  buffers_ = {zeros(), zeros(), {}, Tensor::zeros({1}, DType::f64, device)};
  while (buffers_.state.size() < state_names_.size()) buffers_.state.push_back(zeros());
  gradients_ = views_of(buffers_.gradients);
  for (const auto& [name, view] : views_of(buffers_.weights))
    parameters_.at(name).move_into(view, gradients_.at(name));
}

StateDict Optimizer::views_of(const Tensor& buffer) const {
  StateDict views;
  int64_t offset = 0;
  for (const auto& [name, parameter] : parameters_) {
    const Tensor& value = parameter.value();
    views[name] = buffer.slice(offset, offset + value.count()).reshape(value.shape());
    offset += room_for(value.shape());
  }
  return views;
}

void Optimizer::set_steps(int64_t steps) const {
  kernels::fill(buffers_.steps, static_cast<double>(steps));
}

void Optimizer::step(const kernels::ProcessGroup& process_group) const {
  const kernels::LayerScope scope(kernels::LayerName("optimiser"));
  bool any_gradient = false;
  for (const auto& [name, parameter] : parameters_) {
    const Tensor gradient = parameter.take_grad();
    const Tensor& home = gradients_.at(name);
    any_gradient |= gradient.defined();
    if (gradient.defined() && gradient.raw() != home.raw()) kernels::assign(home, gradient);
  }
  if (!any_gradient) fail("no parameter has a gradient; call backward before step");
  process_group.all_reduce(buffers_.gradients);
  const kernels::LrSchedule schedule{options_.lr, options_.decay_steps};
  options_.method == Method::adam
      ? kernels::adam(buffers_, schedule, options_.weight_decay)
      : kernels::sgd(buffers_, schedule, options_.momentum, options_.weight_decay);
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
