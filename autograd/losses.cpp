#include "autograd/losses.hpp"

#include "kernels/nn/probabilities.hpp"
#include "kernels/runtime/expect.hpp"

namespace dtunet::autograd {
namespace {

Variable loss_of(std::string_view op, const std::vector<Variable>& outputs,
                 kernels::LossInputs inputs, const kernels::ProcessGroup& process_group) {
  inputs.outputs = values_of(outputs);
  const kernels::Loss loss = kernels::loss(inputs, process_group);
  return record(op, loss.value, outputs,
                [inputs, slopes = loss.slopes](const Tensor& dy, Inputs& to) {
                  const std::vector<Tensor> gradients = kernels::loss_backward(dy, inputs, slopes);
                  for (size_t i = 0; i < gradients.size(); ++i) to.add(i, gradients[i]);
                });
}

}  // namespace

Variable overlap_loss(const kernels::Overlaps& terms, const std::vector<Variable>& outputs,
                      const std::vector<Tensor>& labels, const Tensor& region,
                      const kernels::ProcessGroup& process_group) {
  for (const Variable& output : outputs) {
    if (!terms.on_logits) kernels::expect_probabilities("a loss's probability", output.value());
  }
  return loss_of("overlap_loss", outputs, {terms, {}, labels, region}, process_group);
}

Variable dice_loss(const Variable& logits, const Tensor& label, const Tensor& region,
                   const kernels::ProcessGroup& process_group) {
  return overlap_loss({.lumen_dice = 1, .squares = true}, {logits}, {label}, region, process_group);
}

Variable topology_aware_loss(const Variable& lumen_logits, const Variable& centerline_logits,
                             const Tensor& lumen, const Tensor& centerline, const Tensor& region,
                             double alpha, const kernels::ProcessGroup& process_group) {
  kernels::expect_within("alpha", alpha, 0, 1);
  const double each = (1 - alpha) / 2;
  return overlap_loss(
      {.lumen_dice = each, .centerline_dice = each, .cldice = alpha, .squares = true},
      {lumen_logits, centerline_logits}, {lumen, centerline}, region, process_group);
}

Variable cldice_loss(const Variable& lumen_probability, const Variable& centerline_probability,
                     const Tensor& lumen, const Tensor& centerline) {
  return overlap_loss({.cldice = 1, .on_logits = false},
                      {lumen_probability, centerline_probability}, {lumen, centerline});
}

Variable sigmoid_mse_loss(const Variable& logits, const Tensor& target, const Tensor& region,
                          const kernels::ProcessGroup& process_group) {
  return loss_of("sigmoid_mse_loss", {logits}, {kernels::SquaredError{}, {}, {target}, region},
                 process_group);
}

Variable binary_cross_entropy_with_logits(const Variable& logits, const Tensor& label,
                                          const Tensor& region,
                                          const kernels::ProcessGroup& process_group) {
  return loss_of("binary_cross_entropy_with_logits", {logits},
                 {kernels::CrossEntropy{}, {}, {label}, region}, process_group);
}

}  // namespace dtunet::autograd
