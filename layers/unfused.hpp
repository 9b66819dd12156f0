#pragma once

#include "autograd/norm.hpp"

// What layers run in place of fused ops while `kernels::switches().fusion` is off: one kernel for
// each step, with every value between them stored.
namespace dtunet::layers::unfused {

using autograd::Variable;

/// The one input, or the two concatenated.
Variable joined(const std::vector<Variable>& inputs);

/// Overwrites `y`, which nothing else may use. The bias may be absent.
Variable add_bias(const Variable& y, const Variable& bias);

/// As `autograd::instance_norm`.
Variable instance_norm(const autograd::Measured& x, const autograd::InstanceNorm& norm,
                       float slope);

/// As `autograd::instance_norm_and_project`.
Variable instance_norm_and_project(const autograd::Measured& x, const autograd::InstanceNorm& norm,
                                   float slope, const Variable& weight, const Variable& bias);

/// `x * gate`, for activations and their channel gate [N, 1, C].
Variable gated(const Variable& x, const Variable& gate);

/// As `autograd::channel_pool`, of what `gated` returned.
Variable channel_pool(const Variable& gated, const Variable& gate);

/// As `autograd::cbam_gate`, but for the residual.
Variable cbam_gate(const Variable& x, const Variable& gated, const Variable& spatial_gate,
                   float slope);

}  // namespace dtunet::layers::unfused
