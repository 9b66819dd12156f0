#pragma once

#include <array>

#include "autograd/variable.hpp"
#include "kernels/conv/convolution.hpp"

namespace dtunet::autograd {

/// Along depth, height and width.
using Size3 = std::array<int64_t, 3>;

/// PyTorch's, with a kernel of 1 or 3, half of that as padding, and a stride of 1 or 2 along each
/// axis. The bias may be absent. A kernel of 3x3x3 with one stride for all axes is the tuned case.
Variable conv3d(const Variable& x, const Variable& weight, const Variable& bias = {},
                const Size3& stride = {1, 1, 1});

/// PyTorch's, with a kernel equal to the stride, or with a kernel of 3, stride 2, padding 1 and
/// output padding 1.
Variable conv_transpose3d(const Variable& x, const Variable& weight, const Variable& bias = {},
                          const Size3& stride = {2, 2, 2});

/// The sizes, type and device of a 3x3x3 convolution of these inputs, with no activation.
kernels::ConvolutionProblem problem_of(const std::vector<Variable>& inputs, int64_t outputs,
                                       kernels::ConvMode mode);

/// The tuned 3x3x3 cases. Two inputs are convolved as if they were concatenated. The bias may be
/// absent.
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

/// [..., K] times [K, N].
Variable matmul(const Variable& a, const Variable& b);

/// Adds a bias for each channel, which may be absent. It overwrites `y`, which nothing else may
/// use.
Variable add_bias_in_place(const Variable& y, const Variable& bias);

}  // namespace dtunet::autograd
