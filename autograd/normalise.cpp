#include "autograd/normalise.hpp"

#include "kernels/nn/normalise.hpp"

namespace dtunet::autograd {
namespace {

/// No tensor for a frozen parameter.
Tensor space_if_wanted(const Inputs& to, size_t input, const Tensor& like) {
  return to.wants(input) ? to.space(input, like) : Tensor();
}

Variable normalise(std::string_view op, const Variable& x, const Variable& gain,
                   const Variable& shift, const Tensor& statistics, float slope,
                   const kernels::Peers& peers) {
  return record(op, kernels::normalise(x.value(), statistics, slope), {x, gain, shift},
                [input = x.value(), statistics, like = gain.value(), slope, peers](const Tensor& dy,
                                                                                   Inputs& to) {
                  const kernels::NormGradients d{space_if_wanted(to, 1, like),
                                                 space_if_wanted(to, 2, like)};
                  to.add(0, kernels::normalise_backward(dy, input, statistics, slope, peers, d));
                  to.add(1, d.gain);
                  to.add(2, d.shift);
                });
}

Tensor statistics_of(const Measured& x, const InstanceNorm& norm) {
  return kernels::instance_statistics(x.values.value(), x.moments, norm.gain.value(),
                                      norm.shift.value());
}

}  // namespace

Variable normalise_batch(const Variable& x, const BatchNorm& norm, float slope,
                         const kernels::Peers& peers) {
  return normalise("normalise_batch", x, norm.gain, norm.shift,
                   kernels::batch_statistics(x.value(), norm.state(), peers), slope, peers);
}

Variable normalise_instances(const Measured& x, const InstanceNorm& norm, float slope) {
  return normalise("normalise_instances", x.values, norm.gain, norm.shift, statistics_of(x, norm),
                   slope, {});
}

Variable normalise_and_project(const Measured& x, const InstanceNorm& norm, float slope,
                               const Variable& weight, const Variable& bias) {
  const Tensor& input = x.values.value();
  const Tensor statistics = statistics_of(x, norm);
  return record(
      "normalise_and_project",
      kernels::normalise_and_project(input, statistics, slope, {weight.value(), bias.value()}),
      {x.values, norm.gain, norm.shift, weight, bias},
      [input, statistics, slope, like = norm.gain.value(), head = weight.value()](const Tensor& dy,
                                                                                  Inputs& to) {
        const kernels::NormGradients d{space_if_wanted(to, 1, like), space_if_wanted(to, 2, like),
                                       space_if_wanted(to, 3, head)};
        to.add(0, kernels::normalise_and_project_backward(dy, input, statistics, slope, head, d));
        to.add(1, d.gain);
        to.add(2, d.shift);
        to.add(3, d.head_weight);
        if (to.wants(4)) to.add(4, kernels::sum_by_channel(dy));
      });
}

}  // namespace dtunet::autograd
