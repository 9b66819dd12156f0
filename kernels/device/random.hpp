#pragma once

#include <cstdint>
#include <string_view>

#include "tensor/tensor.hpp"

namespace dtunet::kernels {

/// A key of its own for each named use of one seed.
uint64_t random_key(uint64_t seed, std::string_view name);

/// Values spread evenly from `low` to `high`. A key gives the same ones on every device.
Tensor random_uniform(Shape shape, DType dtype, Device device, uint64_t key, float low, float high);

}  // namespace dtunet::kernels
