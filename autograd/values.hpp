#pragma once

#include <string>
#include <vector>

#include <fmt/format.h>

#include "autograd/variable.hpp"

// Numbers on their way into and out of a computation. A Tensor passes for a Variable everywhere.
// Reading one waits for its device, so it is not for a step that is being recorded.
namespace dtunet::autograd {

/// One f64 number, with no axes.
Tensor scalar(double value);

/// Spread evenly from -1 to 1. A seed gives the same values on every device.
Tensor uniform(const Shape& shape, uint64_t seed, DType dtype = DType::f64,
               Device device = Device::cpu());

/// Of u8 or any floating-point type, from any device.
std::vector<double> elements(const Variable& x);

/// The one element that `x` must have.
double item(const Variable& x);

/// Over all elements of two tensors of one shape. NaN, which passes no bound, if any is NaN.
double largest_difference(const Variable& a, const Variable& b);

/// As "[[1, 2], [3, 4]]", to six digits. A long axis shows only its ends.
std::string printed(const Variable& x);

}  // namespace dtunet::autograd

/// `fmt::print("{}", x)` takes a Variable or a Tensor.
template <>
struct fmt::formatter<dtunet::autograd::Variable> : formatter<std::string_view> {
  auto format(const dtunet::autograd::Variable& x, format_context& context) const {
    return formatter<std::string_view>::format(printed(x), context);
  }
};

template <>
struct fmt::formatter<dtunet::Tensor> : formatter<dtunet::autograd::Variable> {};
