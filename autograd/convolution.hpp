#pragma once

#include "autograd/variable.hpp"
#include "kernels/conv/convolution.hpp"

namespace dtunet::autograd {

/// The sizes, type and device of a 3x3x3 convolution of these inputs, with no activation.
kernels::ConvolutionProblem problem_of(const std::vector<Variable>& inputs, int64_t outputs,
                                       kernels::ConvMode mode);

/// Two inputs are convolved as if they were concatenated. The bias may be absent.
Variable conv3d(const std::vector<Variable>& inputs, const Variable& weight, const Variable& bias,
                kernels::ConvMode mode);

/// Activations with their `kernels::moments_of`, which an instance norm needs.
struct Measured {
  Variable values;
  Tensor moments;
};

/// The same convolution. Most engines sum the moments as they write the output.
Measured conv3d_with_moments(const std::vector<Variable>& inputs, const Variable& weight,
                             const Variable& bias, kernels::ConvMode mode);

/// A 1x1x1 convolution without bias, as `kernels::linear`.
Variable linear(const Variable& x, const Variable& weight);

}  // namespace dtunet::autograd
