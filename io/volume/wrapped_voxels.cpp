#include "io/volume/wrapped_voxels.hpp"

#include <algorithm>

#include "io/files/bytes.hpp"

namespace dtunet::io {
namespace {

/// For the bits of two neighbours, of which only `high` has the top one.
bool leaps(uint16_t low, uint16_t high, bool is_signed) {
  return is_signed ? low >= 0x4000 && high < 0xC000 : low < 0x1000 && high >= 0xF000;
}

/// Padding, masking and saturation leave these beside anything.
bool is_fill(uint16_t bits) {
  return bits == 0 || bits == 0x8000 || bits == 0x8001 || bits == 0xFFFF;
}

}  // namespace

VoxelType true_type(const VoxelFormat& format, const std::byte* first, const Shape& shape,
                    const std::array<int64_t, 3>& strides) {
  using enum VoxelType;
  constexpr int64_t kSlices = 32;
  constexpr int64_t kFewestLeaps = 8;
  const VoxelType type = format.type;
  // A writer that fits values to the whole range of a signed type puts their middle at zero.
  const bool is_centred = type != u16 && format.intercept > 0;
  if ((type != i8 && type != i16 && type != u16) || is_centred) return type;

  const auto bits_at = [&](const std::byte* voxel) -> uint16_t {
    if (type == i8) return load<uint8_t>(voxel) << 8;
    return format.big_endian ? __builtin_bswap16(load<uint16_t>(voxel)) : load<uint16_t>(voxel);
  };
  int64_t crossings = 0;
  int64_t leaping = 0;
  const int64_t step = std::max<int64_t>(1, shape[0] / kSlices);
#pragma omp parallel for reduction(+ : crossings, leaping) if (element_count(shape) > 1 << 20)
  for (int64_t z = 0; z < shape[0]; z += step) {
    for (int64_t y = 1; y < shape[1]; ++y) {
      const std::byte* voxel = first + z * strides[0] + y * strides[1];
      for (int64_t x = 1; x < shape[2]; ++x) {
        voxel += strides[2];
        const uint16_t own = bits_at(voxel);
        for (const uint16_t other : {bits_at(voxel - strides[1]), bits_at(voxel - strides[2])}) {
          if ((own ^ other) < 0x8000 || is_fill(own) || is_fill(other)) continue;
          ++crossings;
          leaping += leaps(std::min(own, other), std::max(own, other), type != u16) ? 1 : 0;
        }
      }
    }
  }
  if (leaping < kFewestLeaps || 2 * leaping <= crossings) return type;
  return type == i8 ? u8 : type == i16 ? u16 : i16;
}

}  // namespace dtunet::io
