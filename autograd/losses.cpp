#include "autograd/losses.hpp"

#include "kernels/expect.hpp"
#include "kernels/probabilities.hpp"

namespace dtunet::autograd {
namespace {

Variable loss_of(std::string_view op, const std::vector<Variable>& outputs,
                 kernels::LossInputs inputs, const kernels::Peers& peers) {
  inputs.outputs = values_of(outputs);
  const kernels::Loss loss = kernels::loss(inputs, peers);
  return record(op, loss.value, outputs,
                [inputs, slopes = loss.slopes](const Tensor& dy, Inputs& to) {
                  const std::vector<Tensor> gradients = kernels::loss_backward(dy, inputs, slopes);
                  for (size_t i = 0; i < gradients.size(); ++i) to.add(i, gradients[i]);
                });
}

}  // namespace

Variable overlap_loss(const kernels::Overlaps& terms, const std::vector<Variable>& outputs,
                      const std::vector<Tensor>& labels, const Tensor& region,
                      const kernels::Peers& peers) {
  for (const Variable& output : outputs) {
    if (!terms.on_logits) kernels::expect_probabilities("a loss's probability", output.value());
  }
  return loss_of("overlap_loss", outputs, {terms, {}, labels, region}, peers);
}

Variable dice_loss(const Variable& logits, const Tensor& label, const Tensor& region,
                   const kernels::Peers& peers) {
  return overlap_loss({.lumen_dice = 1, .squares = true}, {logits}, {label}, region, peers);
}

Variable topology_aware_loss(const Variable& lumen_logits, const Variable& centerline_logits,
                             const Tensor& lumen, const Tensor& centerline, const Tensor& region,
                             double alpha, const kernels::Peers& peers) {
  kernels::expect_within("alpha", alpha, 0, 1);
  const double each = (1 - alpha) / 2;
  return overlap_loss(
      {.lumen_dice = each, .centerline_dice = each, .cldice = alpha, .squares = true},
      {lumen_logits, centerline_logits}, {lumen, centerline}, region, peers);
}

Variable cldice_loss(const Variable& lumen_probability, const Variable& centerline_probability,
                     const Tensor& lumen, const Tensor& centerline) {
  return overlap_loss({.cldice = 1, .on_logits = false},
                      {lumen_probability, centerline_probability}, {lumen, centerline});
}

Variable squared_error_loss(const Variable& logits, const Tensor& target, const Tensor& region,
                            const kernels::Peers& peers) {
  return loss_of("squared_error_loss", {logits}, {kernels::SquaredError{}, {}, {target}, region},
                 peers);
}

Variable cross_entropy_loss(const Variable& logits, const Tensor& label, const Tensor& region,
                            const kernels::Peers& peers) {
  return loss_of("cross_entropy_loss", {logits}, {kernels::CrossEntropy{}, {}, {label}, region},
                 peers);
}

}  // namespace dtunet::autograd
