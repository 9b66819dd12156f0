#pragma once

#include "tensor/tensor.hpp"

namespace dtunet::kernels {

/// A 1x1x1 convolution without bias, in f32 or f64: x is [..., inputs], the weight is
/// [outputs, inputs, 1, 1, 1] and the result [..., outputs]. On the GPU, large ones load
/// cuBLAS.
Tensor linear(const Tensor& x, const Tensor& weight);

}  // namespace dtunet::kernels
