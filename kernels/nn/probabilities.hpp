#pragma once

#include <string_view>

#include "tensor/tensor.hpp"

namespace dtunet::kernels {

/// Fails, naming the argument and a value, unless all elements are from 0 to 1. It waits for the
/// device. A step that is being captured has no values yet, so there it does nothing.
void expect_probabilities(std::string_view argument, const Tensor& tensor);

}  // namespace dtunet::kernels
