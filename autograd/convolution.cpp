#include "autograd/convolution.hpp"

#include "kernels/conv/gradients.hpp"
#include "kernels/nn/broadcast.hpp"
#include "kernels/nn/linear.hpp"
#include "kernels/nn/norm.hpp"
#include "kernels/runtime/expect.hpp"

namespace dtunet::autograd {
namespace {

Variable record_convolution(const std::vector<Variable>& inputs, const Variable& weight,
                            const Variable& bias, kernels::ConvMode mode, Tensor* moments) {
  const int64_t outputs = weight.value().size(mode == kernels::ConvMode::transposed ? 1 : 0);
  const kernels::ConvolutionProblem problem = problem_of(inputs, outputs, mode);
  std::vector<Variable> all{weight, bias};
  all.insert(all.end(), inputs.begin(), inputs.end());
  std::vector<Tensor> values = values_of(inputs);
  Tensor y = kernels::conv3d(problem, values, weight.value(), bias.value(), {}, moments);

  // Only the weight's gradient reads the inputs, so a frozen layer keeps none.
  if (!weight.requires_grad()) values.clear();
  return record("conv3d", std::move(y), all,
                [problem, values, filter = weight.value()](const Tensor& dy, Inputs& to) mutable {
                  if (to.wants(0)) {
                    const Tensor gradient = to.space(0, filter);
                    kernels::weight_gradient(problem, values, dy, gradient);
                    to.add(0, gradient);
                    values.clear();  // the inputs' gradients can take their memory
                  }
                  if (to.wants(1)) to.add(1, kernels::sum_by_channel(dy));
                  for (size_t i = 0; i < problem.inputs.size(); ++i) {
                    if (to.wants(2 + i))
                      to.add(2 + i, kernels::input_gradient(problem, i, dy, filter));
                  }
                });
}

}  // namespace

kernels::ConvolutionProblem problem_of(const std::vector<Variable>& inputs, int64_t outputs,
                                       kernels::ConvMode mode) {
  const Tensor& first = inputs.at(0).value();
  kernels::expect_activations("a convolution's input", first);
  kernels::ConvolutionProblem problem{.mode = mode,
                                      .batch = first.size(0),
                                      .extent = kernels::Extent::of(first),
                                      .outputs = outputs,
                                      .dtype = first.dtype(),
                                      .device = first.device()};
  for (const Variable& input : inputs) problem.inputs.push_back(input.value().size(-1));
  return problem;
}

Variable conv3d(const std::vector<Variable>& inputs, const Variable& weight, const Variable& bias,
                kernels::ConvMode mode) {
  return record_convolution(inputs, weight, bias, mode, nullptr);
}

Measured conv3d_with_moments(const std::vector<Variable>& inputs, const Variable& weight,
                             const Variable& bias, kernels::ConvMode mode) {
  Measured result;
  result.values = record_convolution(inputs, weight, bias, mode, &result.moments);
  return result;
}

// With y = x W^T, the gradients are dy W and dy^T x.
Variable linear(const Variable& x, const Variable& weight) {
  return record(
      "linear", kernels::linear(x.value(), weight.value()), {x, weight},
      [input = x.value(), matrix = weight.value()](const Tensor& dy, Inputs& to) {
        const auto as_weight = [](const Tensor& m) {
          return m.reshape({m.size(0), m.size(1), 1, 1, 1});
        };
        const int64_t rows = dy.count() / dy.size(-1);
        if (to.wants(0))
          to.add(0, kernels::linear(dy, as_weight(kernels::transpose(matrix, matrix.size(0)))));
        if (to.wants(1)) {
          to.add(1, as_weight(kernels::linear(kernels::transpose(dy, rows),
                                              as_weight(kernels::transpose(input, rows)))));
        }
      });
}

}  // namespace dtunet::autograd
