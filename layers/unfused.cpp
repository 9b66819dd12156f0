#include "layers/unfused.hpp"

#include "autograd/arithmetic.hpp"
#include "autograd/pooling.hpp"
#include "kernels/nn/elementwise.hpp"
#include "kernels/nn/norm.hpp"

namespace dtunet::layers::unfused {
namespace {

using autograd::Inputs;
using autograd::record;

Variable reshape(const Variable& x, Shape shape) {
  return record("reshape", x.value().reshape(std::move(shape)), {x},
                [before = x.value().shape()](const Tensor& dy, Inputs& to) {
                  to.add(0, dy.reshape(before));
                });
}

}  // namespace

Variable joined(const std::vector<Variable>& inputs) {
  return inputs.size() == 2 ? concatenate(inputs[0], inputs[1]) : inputs.at(0);
}

Variable add_bias(const Variable& y, const Variable& bias) {
  if (!bias.value().defined()) return y;
  kernels::add_bias_and_activate(y.value(), {}, bias.value(), 1);
  return record("add_bias", y.value(), {y, bias}, [](const Tensor& dy, Inputs& to) {
    to.add(0, dy);
    if (to.wants(1)) to.add(1, kernels::sum_by_channel(dy));
  });
}

Variable instance_norm(const autograd::Measured& x, const autograd::InstanceNorm& norm,
                       float slope) {
  return leaky_relu(autograd::instance_norm(x, norm, 1), slope);
}

Variable instance_norm_and_project(const autograd::Measured& x, const autograd::InstanceNorm& norm,
                                   float slope, const Variable& weight, const Variable& bias) {
  const Variable wide = convert(unfused::instance_norm(x, norm, slope), weight.value().dtype());
  return convert(add_bias(linear(wide, weight), bias), x.values.value().dtype());
}

Variable gated(const Variable& x, const Variable& gate) {
  const Tensor& like = x.value();
  return x * convert(reshape(gate, {like.size(0), 1, 1, 1, like.size(-1)}), like.dtype());
}

Variable channel_pool(const Variable& gated, const Variable& gate) {
  const Tensor ones = kernels::affine(gate.value(), 0, 1);
  return autograd::channel_pool(gated, ones);
}

Variable cbam_gate(const Variable& x, const Variable& gated, const Variable& spatial_gate,
                   float slope) {
  return leaky_relu(x + gated * convert(spatial_gate, x.value().dtype()), slope);
}

}  // namespace dtunet::layers::unfused
