#pragma once

#include <array>
#include <cstddef>

#include "api/dtunet.h"
#include "tensor/tensor.hpp"

// Kernels between tensors and memory that the caller laid out.
namespace dtunet::embedding {

/// Voxels of any alignment. `strides` are bytes along the axes of the tensor that goes with them.
struct Strided {
  std::byte* first;
  std::array<int64_t, 3> strides;
};

/// Fills an f32 tensor with the scaled values, and a u8 one with 1 where those are neither zero nor
/// NaN. Both lie on one device.
void gather(const Strided& from, dtunet_type type, double slope, double intercept,
            const Tensor& result);

/// From a u8 or f32 tensor to voxels of the same type.
void scatter(const Tensor& values, const Strided& to);

/// Calls `action` with a zero of the C++ type, unless there is no such type.
template <class Action>
void with_type(int type, Action action) {
  if (type == DTUNET_UINT8) action(uint8_t{});
  if (type == DTUNET_INT8) action(int8_t{});
  if (type == DTUNET_UINT16) action(uint16_t{});
  if (type == DTUNET_INT16) action(int16_t{});
  if (type == DTUNET_UINT32) action(uint32_t{});
  if (type == DTUNET_INT32) action(int32_t{});
  if (type == DTUNET_UINT64) action(uint64_t{});
  if (type == DTUNET_INT64) action(int64_t{});
  if (type == DTUNET_FLOAT32) action(float{});
  if (type == DTUNET_FLOAT64) action(double{});
}

}  // namespace dtunet::embedding
