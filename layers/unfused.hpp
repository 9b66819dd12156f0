#pragma once

#include "autograd/normalise.hpp"

// What layers run in place of fused ops while `kernels::switches().fusion` is off: one kernel for
// each step, with every value between them stored.
namespace dtunet::layers::unfused {

using autograd::Variable;

/// The one input, or the two concatenated.
Variable joined(const std::vector<Variable>& inputs);

/// Overwrites `y`, which nothing else may use. The bias may be absent.
Variable add_bias(const Variable& y, const Variable& bias);

/// As `autograd::normalise_instances`.
Variable normalise_instances(const autograd::Measured& x, const autograd::InstanceNorm& norm,
                             float slope);

/// As `autograd::normalise_and_project`.
Variable normalise_and_project(const autograd::Measured& x, const autograd::InstanceNorm& norm,
                               float slope, const Variable& weight, const Variable& bias);

/// `x * gate`, for activations and their channel gate [N, 1, C].
Variable gated(const Variable& x, const Variable& gate);

/// As `autograd::pool_over_channels`, of what `gated` returned.
Variable pool_over_channels(const Variable& gated, const Variable& gate);

/// As `autograd::attend`, but for the residual.
Variable attend(const Variable& x, const Variable& gated, const Variable& spatial_gate,
                float slope);

}  // namespace dtunet::layers::unfused
