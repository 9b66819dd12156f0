#pragma once

#include "tensor/tensor.hpp"

namespace dtunet::kernels {

/// Along the last axis. The others must agree.
Tensor concatenate(const Tensor& a, const Tensor& b);

}  // namespace dtunet::kernels
