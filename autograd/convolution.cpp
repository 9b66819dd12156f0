#include "autograd/convolution.hpp"

#include "autograd/arithmetic.hpp"
#include "autograd/shapes.hpp"
#include "kernels/conv/gradients.hpp"
#include "kernels/nn/elementwise.hpp"
#include "kernels/nn/linear.hpp"
#include "kernels/nn/norm.hpp"
#include "kernels/runtime/expect.hpp"
#include "tensor/error.hpp"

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

/// `weight` is [outputs, inputs, 1, 1, 1], in the type of the sums.
Variable pointwise(const Variable& x, const Variable& weight) {
  return convert(linear(convert(x, weight.value().dtype()), weight), x.value().dtype());
}

Size3 kernel_of(const Variable& x, const Variable& weight) {
  kernels::expect_activations("a convolution's input", x.value());
  const Shape& shape = weight.value().shape();
  if (shape.size() != 5) fail("a convolution's weight has five axes, not {}", to_string(shape));
  return {shape[2], shape[3], shape[4]};
}

Variable subsampled(Variable x, const Size3& stride) {
  for (int axis = 1; axis <= 3; ++axis) {
    if (stride[axis - 1] > 1) x = slice(x, axis, 0, x.value().size(axis), stride[axis - 1]);
  }
  return x;
}

Tensor transposed(const Tensor& x, int64_t rows) {
  return kernels::gather(x, kernels::StridedView({rows, x.count() / rows}).permuted({1, 0}));
}

}  // namespace

Variable conv3d(const Variable& x, const Variable& weight, const Variable& bias,
                const Size3& stride) {
  const Size3 kernel = kernel_of(x, weight);
  bool halves = true;
  for (int axis = 0; axis < 3; ++axis) {
    if ((kernel[axis] != 1 && kernel[axis] != 3) || (stride[axis] != 1 && stride[axis] != 2)) {
      fail("conv3d takes kernels of 1 or 3 and strides of 1 or 2, not {} and {}",
           to_string({kernel.begin(), kernel.end()}), to_string({stride.begin(), stride.end()}));
    }
    halves = halves && stride[axis] == 2 && x.value().size(1 + axis) % 2 == 0;
  }
  if (kernel == Size3{1, 1, 1})
    return add_bias_in_place(pointwise(subsampled(x, stride), weight), bias);
  Variable cube = weight;
  for (int axis = 0; axis < 3; ++axis) {
    if (kernel[axis] == 1) cube = pad(cube, 2 + axis, 1, 1);
  }
  if (halves) return record_convolution({x}, cube, bias, kernels::ConvMode::stride2, nullptr);
  return subsampled(record_convolution({x}, cube, bias, kernels::ConvMode::stride1, nullptr),
                    stride);
}

Variable conv_transpose3d(const Variable& x, const Variable& weight, const Variable& bias,
                          const Size3& stride) {
  const Size3 kernel = kernel_of(x, weight);
  if (kernel == Size3{3, 3, 3} && stride == Size3{2, 2, 2})
    return record_convolution({x}, weight, bias, kernels::ConvMode::transposed, nullptr);
  if (kernel != stride) {
    fail(
        "conv_transpose3d takes a kernel of 3 at stride 2, or one equal to its stride, not {} and "
        "{}",
        to_string({kernel.begin(), kernel.end()}), to_string({stride.begin(), stride.end()}));
  }
  // No two voxels' blocks overlap, so it is a matrix product and then a pixel shuffle.
  const auto [kd, kh, kw] = kernel;
  const auto [d, h, w] = kernels::Extent::of(x.value());
  const int64_t n = x.value().size(0);
  const int64_t outputs = weight.value().size(1);
  const Variable matrix = reshape(permute(weight, {2, 3, 4, 1, 0}),
                                  {kd * kh * kw * outputs, weight.value().size(0), 1, 1, 1});
  const Variable blocks = reshape(pointwise(x, matrix), {n, d, h, w, kd, kh, kw, outputs});
  const Variable y = permute(blocks, {0, 1, 4, 2, 5, 3, 6, 7});
  return add_bias_in_place(reshape(y, {n, d * kd, h * kh, w * kw, outputs}), bias);
}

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
  return record("linear", kernels::linear(x.value(), weight.value()), {x, weight},
                [input = x.value(), matrix = weight.value()](const Tensor& dy, Inputs& to) {
                  const auto as_weight = [](const Tensor& m) {
                    return m.reshape({m.size(0), m.size(1), 1, 1, 1});
                  };
                  const int64_t rows = dy.count() / dy.size(-1);
                  if (to.wants(0))
                    to.add(0, kernels::linear(dy, as_weight(transposed(matrix, matrix.size(0)))));
                  if (to.wants(1)) {
                    to.add(1, as_weight(kernels::linear(transposed(dy, rows),
                                                        as_weight(transposed(input, rows)))));
                  }
                });
}

Variable matmul(const Variable& a, const Variable& b) {
  const Shape& shape = b.value().shape();
  if (shape.size() != 2 || a.value().rank() == 0 || a.value().size(-1) != shape[0])
    fail("matmul cannot multiply {} by {}", to_string(a.value().shape()), to_string(shape));
  const Variable wide = convert(b, sum_dtype(b.value().dtype()));
  return pointwise(a, reshape(permute(wide, {1, 0}), {shape[1], shape[0], 1, 1, 1}));
}

Variable add_bias_in_place(const Variable& y, const Variable& bias) {
  if (!bias.value().defined()) return y;
  kernels::add_bias_and_activate(y.value(), {}, bias.value(), 1);
  return record("add_bias", y.value(), {y, bias}, [](const Tensor& dy, Inputs& to) {
    to.add(0, dy);
    if (to.wants(1)) to.add(1, kernels::sum_by_channel(dy));
  });
}

}  // namespace dtunet::autograd
