#pragma once

#include "autograd/variable.hpp"
#include "kernels/nn/losses.hpp"

// Losses over the voxels where the u8 `region` is not zero, or over all without one.
// kernels/nn/loss_formulas.cuh has the formulas. All are finite, with finite gradients, on an empty
// label or region.
namespace dtunet::autograd {

/// Any mixture of Dice, clDice and Skeleton Recall. The next three are such mixtures.
Variable overlap_loss(const kernels::Overlaps& terms, const std::vector<Variable>& outputs,
                      const std::vector<Tensor>& labels, const Tensor& region = {},
                      const kernels::ProcessGroup& process_group = {});

/// Over the batch as a whole, with squares below the line, as DTUNet was trained.
Variable dice_loss(const Variable& logits, const Tensor& label, const Tensor& region = {},
                   const kernels::ProcessGroup& process_group = {});

/// `(1 - alpha) (Dice(lumen) + Dice(centerline)) / 2 + alpha clDice`, with that Dice.
Variable topology_aware_loss(const Variable& lumen_logits, const Variable& centerline_logits,
                             const Tensor& lumen, const Tensor& centerline, const Tensor& region,
                             double alpha, const kernels::ProcessGroup& process_group = {});

/// Over the batch as a whole.
Variable cldice_loss(const Variable& lumen_probability, const Variable& centerline_probability,
                     const Tensor& lumen, const Tensor& centerline);

Variable sigmoid_mse_loss(const Variable& logits, const Tensor& target, const Tensor& region,
                          const kernels::ProcessGroup& process_group = {});

Variable binary_cross_entropy_with_logits(const Variable& logits, const Tensor& label,
                                          const Tensor& region,
                                          const kernels::ProcessGroup& process_group = {});

}  // namespace dtunet::autograd
