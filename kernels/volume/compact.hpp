#pragma once

#include "tensor/tensor.hpp"

namespace dtunet::kernels {

/// The middle step of a compaction. Given how many items each place has (i32, at least one place),
/// leaves at each place the number of items up to and including its own, and returns their total,
/// for which it waits.
int32_t accumulate_counts(const Tensor& counts);

}  // namespace dtunet::kernels
