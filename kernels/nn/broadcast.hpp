#pragma once

#include "tensor/tensor.hpp"

// Plain arithmetic on tensors of up to five axes. Shapes are aligned at their last axis, and a size
// of 1 is repeated, as in NumPy.
namespace dtunet::kernels {

Tensor add(const Tensor& a, const Tensor& b);
Tensor multiply(const Tensor& a, const Tensor& b);

// Each is the other's gradient. Given the shape that it has, either returns `x` itself.
Tensor repeat_to(const Tensor& x, const Shape& shape);
Tensor sum_to(const Tensor& x, const Shape& shape);

}  // namespace dtunet::kernels
