#include "autograd/gradient_check.hpp"

#include <algorithm>
#include <cmath>

#include "autograd/arithmetic.hpp"
#include "autograd/values.hpp"
#include "kernels/nn/elementwise.hpp"
#include "tensor/error.hpp"

namespace dtunet::autograd {
namespace {

/// How `sum(weights * function(arguments))` changes with each element of argument number `index`.
std::vector<double> central_differences(const Function& function, std::vector<Variable> arguments,
                                        size_t index, const std::vector<double>& weights,
                                        double step) {
  const NoGrad constants;
  const Tensor argument = arguments[index].value();
  std::vector<double> moved = elements(argument);
  std::vector<double> slopes;
  for (double& element : moved) {
    const double kept = element;
    const auto result_at = [&](double offset) {
      element = kept + offset;
      arguments[index] = Tensor::from(moved, argument.shape(), argument.device());
      return elements(function(arguments));
    };
    const std::vector<double> above = result_at(step);
    const std::vector<double> below = result_at(-step);
    element = kept;
    // Subtracting before summing lets the results that did not move cancel exactly.
    double rise = 0;
    for (size_t i = 0; i < weights.size(); ++i) rise += weights[i] * (above.at(i) - below.at(i));
    slopes.push_back(rise / (2 * step));
  }
  return slopes;
}

/// Returns the largest difference.
double expect_agreement(const Tensor& gradient, const Shape& shape, const std::vector<double>& want,
                        const GradientCheck& check) {
  if (gradient.defined() && gradient.shape() != shape) {
    fail("backward gave its gradient the shape {}, not {}", to_string(gradient.shape()),
         to_string(shape));
  }
  const auto got = gradient.defined() ? elements(gradient) : std::vector<double>(want.size());
  double error = 0;
  double norm = 0;
  double largest = 0;
  size_t worst = 0;
  for (size_t i = 0; i < want.size(); ++i) {
    const double difference = std::abs(got[i] - want[i]);
    if (!std::isfinite(difference))
      fail("at element {}, backward gives {} and finite differences {}", i, got[i], want[i]);
    error = std::hypot(error, difference);
    norm = std::hypot(norm, want[i]);
    if (difference > largest) worst = i;
    largest = std::max(largest, difference);
  }
  if (error > check.relative * norm + check.absolute * std::sqrt(want.size())) {
    fail(
        "at element {}, backward gives {:g} and finite differences {:g}; correct the backward, or "
        "move the argument away from a kink",
        worst, got[worst], want[worst]);
  }
  return largest;
}

}  // namespace

double check_gradients(const Function& function, const std::vector<Tensor>& arguments,
                       const GradientCheck& check) {
  std::vector<Variable> parameters(arguments.size());
  std::ranges::transform(arguments, parameters.begin(), [](const Tensor& argument) {
    return Variable::parameter(kernels::convert(argument, DType::f64));
  });
  const Variable result = function(parameters);
  const Tensor& y = result.value();
  if (y.dtype() != DType::f64)
    fail("finite differences need a function that computes in f64, not {}", name_of(y.dtype()));

  // One number that depends on every result, each by a weight of its own from 0.5 to 1.5: under a
  // plain sum, a backward that ignores or reorders the gradient that it is given would pass.
  const Variable weights = 1 + 0.5 * uniform(y.shape(), 0, DType::f64, y.device());
  backward(result, weights.value());

  double largest = 0;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const std::vector<double> slopes =
        central_differences(function, parameters, i, elements(weights), check.step);
    largest = std::max(largest, about(fmt::format("argument {}", i), [&] {
                         return expect_agreement(parameters[i].grad(), arguments[i].shape(), slopes,
                                                 check);
                       }));
  }
  return largest;
}

}  // namespace dtunet::autograd
