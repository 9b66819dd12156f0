#include "autograd/norm.hpp"

#include "autograd/arithmetic.hpp"
#include "kernels/nn/norm.hpp"
#include "kernels/runtime/switches.hpp"

namespace dtunet::autograd {
namespace {

/// No tensor for a frozen parameter.
Tensor space_if_wanted(const Inputs& to, size_t input, const Tensor& like) {
  return to.wants(input) ? to.space(input, like) : Tensor();
}

Variable normalize(std::string_view op, const Variable& x, const Variable& gamma,
                   const Variable& beta, const Tensor& statistics, float slope,
                   const kernels::ProcessGroup& process_group) {
  if (!kernels::switches().fusion && slope != 1)
    return leaky_relu(normalize(op, x, gamma, beta, statistics, 1, process_group), slope);
  return record(
      op, kernels::normalize(x.value(), statistics, slope), {x, gamma, beta},
      [input = x.value(), statistics, like = gamma.value(), slope, process_group](const Tensor& dy,
                                                                                  Inputs& to) {
        const kernels::NormGradients d{space_if_wanted(to, 1, like), space_if_wanted(to, 2, like)};
        to.add(0, kernels::normalize_backward(dy, input, statistics, slope, process_group, d));
        to.add(1, d.gamma);
        to.add(2, d.beta);
      });
}

Tensor statistics_of(const Measured& x, const InstanceNorm& norm) {
  return kernels::instance_statistics(x.values.value(), x.moments, norm.gamma.value(),
                                      norm.beta.value());
}

}  // namespace

Variable batch_norm(const Variable& x, const BatchNorm& norm, float slope,
                    const kernels::ProcessGroup& process_group) {
  return normalize("batch_norm", x, norm.gamma, norm.beta,
                   kernels::batch_statistics(x.value(), norm.state(), process_group), slope,
                   process_group);
}

Variable instance_norm(const Measured& x, const InstanceNorm& norm, float slope) {
  return normalize("instance_norm", x.values, norm.gamma, norm.beta, statistics_of(x, norm), slope,
                   {});
}

Variable instance_norm_and_project(const Measured& x, const InstanceNorm& norm, float slope,
                                   const Variable& weight, const Variable& bias) {
  const Tensor& input = x.values.value();
  if (!kernels::switches().fusion) {
    const Variable wide = convert(instance_norm(x, norm, slope), weight.value().dtype());
    return convert(add_bias_in_place(linear(wide, weight), bias), input.dtype());
  }
  const Tensor statistics = statistics_of(x, norm);
  return record(
      "instance_norm_and_project",
      kernels::instance_norm_and_project(input, statistics, slope, {weight.value(), bias.value()}),
      {x.values, norm.gamma, norm.beta, weight, bias},
      [input, statistics, slope, like = norm.gamma.value(), head = weight.value()](const Tensor& dy,
                                                                                   Inputs& to) {
        const kernels::NormGradients d{space_if_wanted(to, 1, like), space_if_wanted(to, 2, like),
                                       space_if_wanted(to, 3, head)};
        to.add(0,
               kernels::instance_norm_and_project_backward(dy, input, statistics, slope, head, d));
        to.add(1, d.gamma);
        to.add(2, d.beta);
        to.add(3, d.head_weight);
        if (to.wants(4)) to.add(4, kernels::sum_by_channel(dy));
      });
}

}  // namespace dtunet::autograd
