#pragma once

#include "tensor/tensor.hpp"

// What softmax and its cross-entropy need besides arithmetic. Classes are the last axis.
namespace dtunet::kernels {

/// The maximum over the last axis, which keeps a size of 1.
Tensor max_over_classes(const Tensor& x);

/// Like `like`: 1 at the class that the u8 `labels` name, and else 0. A label that names no class
/// gives NaN, since a kernel cannot fail.
Tensor one_hot(const Tensor& labels, const Tensor& like);

}  // namespace dtunet::kernels
