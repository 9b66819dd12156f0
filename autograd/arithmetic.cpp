#include "autograd/arithmetic.hpp"

#include "kernels/nn/broadcast.hpp"
#include "kernels/nn/elementwise.hpp"
#include "kernels/runtime/expect.hpp"

namespace dtunet::autograd {

// What broadcasting repeated, the gradient sums.
Variable operator+(const Variable& a, const Variable& b) {
  return record("add", kernels::add(a.value(), b.value()), {a, b},
                [shapes = std::vector{a.value().shape(), b.value().shape()}](const Tensor& dy,
                                                                             Inputs& inputs) {
                  for (size_t i = 0; i < 2; ++i) {
                    if (inputs.wants(i)) inputs.add(i, kernels::sum_to(dy, shapes[i]));
                  }
                });
}

Variable operator*(const Variable& a, const Variable& b) {
  return record(
      "multiply", kernels::multiply(a.value(), b.value()), {a, b},
      [factors = std::vector{a.value(), b.value()}](const Tensor& dy, Inputs& inputs) {
        for (size_t i = 0; i < 2; ++i) {
          if (!inputs.wants(i)) continue;
          inputs.add(i, kernels::sum_to(kernels::multiply(dy, factors[1 - i]), factors[i].shape()));
        }
      });
}

Variable convert(const Variable& x, DType dtype) {
  return record("convert", kernels::convert(x.value(), dtype), {x},
                [before = x.value().dtype()](const Tensor& dy, Inputs& inputs) {
                  inputs.add(0, kernels::convert(dy, before));
                });
}

Variable affine(const Variable& x, double scale, double offset) {
  return record(
      "affine", kernels::affine(x.value(), scale, offset), {x},
      [scale](const Tensor& dy, Inputs& inputs) { inputs.add(0, kernels::affine(dy, scale, 0)); });
}

Variable power(const Variable& x, double exponent) {
  return record("power", kernels::power(x.value(), exponent), {x},
                [base = x.value(), exponent](const Tensor& dy, Inputs& inputs) {
                  const Tensor slope =
                      kernels::affine(kernels::power(base, exponent - 1), exponent, 0);
                  inputs.add(0, kernels::multiply(dy, slope));
                });
}

Variable exp(const Variable& x) {
  const Tensor y = kernels::exp(x.value());
  return record("exp", y, {x},
                [y](const Tensor& dy, Inputs& inputs) { inputs.add(0, kernels::multiply(dy, y)); });
}

Variable log(const Variable& x) {
  return record("log", kernels::log(x.value()), {x},
                [before = x.value()](const Tensor& dy, Inputs& inputs) {
                  inputs.add(0, kernels::multiply(dy, kernels::power(before, -1)));
                });
}

// The derivative is 1 - y^2.
Variable tanh(const Variable& x) {
  const Tensor y = kernels::tanh(x.value());
  return record("tanh", y, {x}, [y](const Tensor& dy, Inputs& inputs) {
    inputs.add(0, kernels::multiply(dy, kernels::affine(kernels::multiply(y, y), -1, 1)));
  });
}

Variable sigmoid(const Variable& x) {
  const Tensor y = kernels::sigmoid(x.value());
  return record("sigmoid", y, {x}, [y](const Tensor& dy, Inputs& inputs) {
    inputs.add(0, kernels::sigmoid_backward(dy, y));
  });
}

Variable leaky_relu(const Variable& x, float slope) {
  return record("leaky_relu", kernels::leaky_relu(x.value(), slope), {x},
                [before = x.value(), slope](const Tensor& dy, Inputs& inputs) {
                  inputs.add(0, kernels::leaky_relu_backward(dy, before, slope));
                });
}

Variable sum_to(const Variable& x, const Shape& shape) {
  return record("sum_to", kernels::sum_to(x.value(), shape), {x},
                [whole = x.value().shape()](const Tensor& dy, Inputs& inputs) {
                  inputs.add(0, kernels::repeat_to(dy, whole));
                });
}

Variable mean(const Variable& x, const Shape& shape) {
  const Variable sum = sum_to(x, shape);
  return sum * (static_cast<double>(sum.value().count()) / static_cast<double>(x.value().count()));
}

void backward(const Variable& result, const Tensor& gradient) {
  const Tensor& y = result.value();
  kernels::expect_tensor("the result's gradient", gradient, y.shape(), y.dtype(), y.device());
  backward(record("seed", Tensor::empty({}, y.dtype(), y.device()), {result},
                  [gradient](const Tensor& /*one*/, Inputs& inputs) { inputs.add(0, gradient); }));
}

}  // namespace dtunet::autograd
