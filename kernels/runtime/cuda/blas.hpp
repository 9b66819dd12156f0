#pragma once

#include <cstdint>

#include "tensor/device.hpp"

namespace dtunet::kernels {

/// Queues `c = a * transpose(b)` for row-major a [m, k], b [n, k] and c [m, n], through cuBLAS.
/// T is float, which is computed in full fp32, or double.
template <class T>
void multiply_transposed(Device device, const T* a, const T* b, T* c, int64_t m, int64_t n,
                         int64_t k);

}  // namespace dtunet::kernels
