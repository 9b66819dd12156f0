#pragma once

#include "autograd/variable.hpp"

// Plain ops. Every fused op can be spelt in these, and is tested against that spelling.
namespace dtunet::autograd {

// Shapes broadcast as in NumPy.
Variable operator+(const Variable& a, const Variable& b);
Variable operator*(const Variable& a, const Variable& b);

Variable convert(const Variable& x, DType dtype);

/// `x * scale + offset`.
Variable affine(const Variable& x, double scale, double offset);
Variable power(const Variable& x, double exponent);
Variable exp(const Variable& x);
Variable log(const Variable& x);
Variable tanh(const Variable& x);
Variable sigmoid(const Variable& x);
Variable leaky_relu(const Variable& x, float slope);
inline Variable relu(const Variable& x) { return leaky_relu(x, 0); }

/// Sums over the axes on which `shape` has 1 or nothing; by default, over all.
Variable sum_to(const Variable& x, const Shape& shape = {});
Variable mean(const Variable& x, const Shape& shape = {});

inline Variable operator-(const Variable& a, const Variable& b) { return a + affine(b, -1, 0); }
inline Variable operator/(const Variable& a, const Variable& b) { return a * power(b, -1); }

// With a number, in the variable's own type and on its device.
inline Variable operator+(const Variable& x, double number) { return affine(x, 1, number); }
inline Variable operator-(const Variable& x, double number) { return x + -number; }
inline Variable operator*(const Variable& x, double number) { return affine(x, number, 0); }
inline Variable operator/(const Variable& x, double number) { return x * (1 / number); }
inline Variable operator+(double number, const Variable& x) { return x + number; }
inline Variable operator-(double number, const Variable& x) { return affine(x, -1, number); }
inline Variable operator*(double number, const Variable& x) { return x * number; }
inline Variable operator/(double number, const Variable& x) { return power(x, -1) * number; }
inline Variable operator-(const Variable& x) { return x * -1; }

/// `backward(sum_to(result * gradient))` without computing that: `gradient` is the result's own.
void backward(const Variable& result, const Tensor& gradient);

}  // namespace dtunet::autograd
