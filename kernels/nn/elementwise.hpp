#pragma once

#include "tensor/tensor.hpp"

namespace dtunet::kernels {

/// From u8, f16, bf16, f32 or f64 to one of the last three. The tensor itself if it has that type.
Tensor convert(const Tensor& x, DType dtype);

/// Overwrites every element. Unlike `Tensor::zeros` and `copy_from`, these can be recorded.
void fill(const Tensor& x, double value);
void assign(const Tensor& to, const Tensor& from);

/// `x * scale + offset`.
Tensor affine(const Tensor& x, double scale, double offset);
Tensor power(const Tensor& x, double exponent);
Tensor exp(const Tensor& x);
Tensor log(const Tensor& x);
Tensor tanh(const Tensor& x);

Tensor sigmoid(const Tensor& x);
Tensor sigmoid_backward(const Tensor& dy, const Tensor& y);

Tensor leaky_relu(const Tensor& x, float slope);
Tensor leaky_relu_backward(const Tensor& dy, const Tensor& x, float slope);

/// In place, `x = leaky_relu(x + addend + bias)`, with a bias a channel. The addend may be absent.
void add_bias_and_activate(const Tensor& x, const Tensor& addend, const Tensor& bias, float slope);

}  // namespace dtunet::kernels
