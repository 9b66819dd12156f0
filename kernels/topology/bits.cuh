#pragma once

#include <cstdint>
#include <cstring>

#include "tensor/host_device.hpp"

namespace dtunet::kernels {

DTUNET_HD int count_bits(uint64_t bits) {
#ifdef __CUDA_ARCH__
  return __popcll(bits);
#else
  return __builtin_popcountll(bits);
#endif
}

/// The number of zeros below the lowest set bit: 64 if there is none.
DTUNET_HD int lowest_bit(uint64_t bits) { return count_bits(~bits & (bits - 1)); }

constexpr uint64_t kEachByte = 0x0101010101010101;

/// Turns each non-zero byte into 1.
DTUNET_HD uint64_t flag_bytes(uint64_t bytes) {
  constexpr uint64_t kLow = 0x7F * kEachByte;
  return ((((bytes & kLow) + kLow) | bytes) >> 7) & kEachByte;
}

/// The next eight voxels of a row, or the `left` that it still has, as a bit each.
DTUNET_HD uint8_t pack_voxels(const uint8_t* from, int64_t left) {
  uint64_t voxels = 0;
  if (left >= 8) {
    std::memcpy(&voxels, from, 8);
  } else {
    for (int i = 0; i < left; ++i) voxels |= uint64_t{from[i]} << 8 * i;
  }
  // The product holds bit 8 i at bit 56 + i.
  return voxels == 0 ? 0 : flag_bytes(voxels) * 0x0102040810204080 >> 56;
}

DTUNET_HD void unpack_voxels(uint64_t byte, uint8_t* to, int64_t left) {
  const uint64_t voxels = flag_bytes(byte * kEachByte & 0x8040201008040201);
  if (left >= 8) {
    std::memcpy(to, &voxels, 8);
  } else {
    for (int i = 0; i < left; ++i) to[i] = voxels >> 8 * i;
  }
}

}  // namespace dtunet::kernels
