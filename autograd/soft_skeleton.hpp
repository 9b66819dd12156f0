#pragma once

#include "autograd/variable.hpp"

namespace dtunet::autograd {

/// The soft skeleton (Shit et al. 2021) of f32 or f64 probabilities [N, D, H, W, 1].
/// docs/soft_cldice.md says which of equal values gets the gradient.
Variable soft_skeleton(const Variable& probability, int iterations);

/// `cldice_loss` with that skeleton as the predicted centerline. The labels are u8 masks.
Variable soft_cldice_loss(const Variable& probability, const Tensor& lumen,
                          const Tensor& centerline, int iterations);

}  // namespace dtunet::autograd
