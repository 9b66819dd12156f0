#pragma once

#include <string_view>

#include "tensor/device.hpp"
#include "tensor/dtype.hpp"

namespace dtunet::kernels {

/// Whether the processor has AVX-512 BF16, and whether it has AMX.
bool cpu_multiplies_bf16();
bool cpu_has_amx();

/// The type of activations for "fp32", "bf16" or "auto", which is bf16 wherever the device
/// multiplies it faster than fp32.
DType parse_precision(std::string_view text, Device device);

}  // namespace dtunet::kernels
