#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "tensor/tensor.hpp"

namespace dtunet::io {

enum class VoxelType { u8, i8, u16, i16, u32, i32, u64, i64, f32, f64, f128 };

/// Calls `action` with a zero of the C++ type.
template <class Action>
void with_type(VoxelType type, Action action) {
  switch (type) {
    case VoxelType::u8:
      return action(uint8_t{});
    case VoxelType::i8:
      return action(int8_t{});
    case VoxelType::u16:
      return action(uint16_t{});
    case VoxelType::i16:
      return action(int16_t{});
    case VoxelType::u32:
      return action(uint32_t{});
    case VoxelType::i32:
      return action(int32_t{});
    case VoxelType::u64:
      return action(uint64_t{});
    case VoxelType::i64:
      return action(int64_t{});
    case VoxelType::f32:
      return action(0.0F);
    case VoxelType::f64:
      return action(0.0);
    case VoxelType::f128:
      return action(0.0L);
  }
}

int64_t bytes_per_voxel(VoxelType type);

/// How a file stores one value.
struct VoxelFormat {
  VoxelType type = VoxelType::u8;
  bool big_endian = false;
  /// A voxel's value is slope * stored + intercept.
  double slope = 1;
  double intercept = 0;

  bool is_scaled() const { return slope != 1 || intercept != 0; }
};

/// Fills `result` from the voxels at `stored`: an f32 or f64 tensor with their scaled values, a u8
/// tensor with 1 where those are neither zero nor NaN.
void decode_voxels(const VoxelFormat& format, const std::byte* stored, const Tensor& result);

void swap_byte_order(std::span<std::byte> voxels, VoxelType type);

}  // namespace dtunet::io
