#pragma once

#include <cstdint>

#include "tensor/host_device.hpp"

// Random numbers as a function of a key and a counter. With no state to carry, any thread on any
// device computes any element, and all agree.
namespace dtunet::kernels {

/// SplitMix64's output number `counter` for the seed `key`.
DTUNET_HD uint64_t random_bits(uint64_t key, uint64_t counter) {
  uint64_t z = key + (counter + 1) * 0x9e3779b97f4a7c15ULL;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9ULL;
  z = (z ^ z >> 27) * 0x94d049bb133111ebULL;
  return z ^ z >> 31;
}

/// In [0, 1).
DTUNET_HD float random_unit(uint64_t key, uint64_t counter) {
  return static_cast<float>(random_bits(key, counter) >> 40) * 0x1p-24F;
}

}  // namespace dtunet::kernels
