#include "autograd/convolution.hpp"

#include "kernels/conv/gradients.hpp"
#include "kernels/expect.hpp"
#include "kernels/nn/broadcast.hpp"
#include "kernels/nn/linear.hpp"
#include "kernels/nn/normalise.hpp"

namespace dtunet::autograd {
namespace {

Variable record_convolution(const std::vector<Variable>& inputs, const Variable& weight,
                            const Variable& bias, kernels::Sampling sampling, Tensor* moments) {
  const int64_t outputs = weight.value().size(sampling == kernels::Sampling::doubling ? 1 : 0);
  const kernels::ConvolutionProblem problem = problem_of(inputs, outputs, sampling);
  std::vector<Variable> all{weight, bias};
  all.insert(all.end(), inputs.begin(), inputs.end());
  std::vector<Tensor> values = values_of(inputs);
  Tensor y = kernels::convolve(problem, values, weight.value(), bias.value(), {}, moments);

  // Only the weight's gradient reads the inputs, so a frozen layer keeps none.
  if (!weight.needs_gradient()) values.clear();
  return record("convolve", std::move(y), all,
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
                                       kernels::Sampling sampling) {
  const Tensor& first = inputs.at(0).value();
  kernels::expect_activations("a convolution's input", first);
  kernels::ConvolutionProblem problem{.sampling = sampling,
                                      .batch = first.size(0),
                                      .extent = kernels::Extent::of(first),
                                      .outputs = outputs,
                                      .dtype = first.dtype(),
                                      .device = first.device()};
  for (const Variable& input : inputs) problem.inputs.push_back(input.value().size(-1));
  return problem;
}

Variable convolve(const std::vector<Variable>& inputs, const Variable& weight, const Variable& bias,
                  kernels::Sampling sampling) {
  return record_convolution(inputs, weight, bias, sampling, nullptr);
}

Measured convolve_and_measure(const std::vector<Variable>& inputs, const Variable& weight,
                              const Variable& bias, kernels::Sampling sampling) {
  Measured result;
  result.values = record_convolution(inputs, weight, bias, sampling, &result.moments);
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
