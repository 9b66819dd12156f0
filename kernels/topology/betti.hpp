#pragma once

#include "tensor/tensor.hpp"

namespace dtunet::kernels {

/// Of a mask whose foreground is 26-connected and whose background is 6-connected.
struct BettiNumbers {
  int64_t components = 0;
  int64_t loops = 0;
  int64_t cavities = 0;

  int64_t euler_characteristic() const { return components - loops + cavities; }
  bool operator==(const BettiNumbers&) const = default;
};

/// The mask is u8 [D, H, W] on either device, and background beyond its border.
BettiNumbers betti_numbers(const Tensor& mask);

}  // namespace dtunet::kernels
