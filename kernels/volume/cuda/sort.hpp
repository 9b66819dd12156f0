#pragma once

#include "tensor/tensor.hpp"

namespace dtunet::kernels {

/// The finite values greater than `above` of an f32 tensor on a GPU, in ascending order.
/// The result's size depends on the data, so this runs at once and cannot be captured.
Tensor sorted_finite(const Tensor& values, float above);

}  // namespace dtunet::kernels
