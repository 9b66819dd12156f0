#pragma once

#include <cuda.h>

#include "kernels/conv/hopper/plan.hpp"
#include "tensor/cuda/runtime.hpp"
#include "tensor/gpu.hpp"

// What the host does before it launches any of the Hopper kernels.
namespace dtunet::kernels::hopper {

bool is_hopper(Device device);

/// For loads of `tile` from a dense bf16 tensor of five axes, with zeros outside it.
CUtensorMap tile_map(void* address, const Shape& shape, TileBox tile);

template <class Kernel>
void reserve_shared_memory(Kernel kernel, Device device) {
  gpu::select(device.index());
  gpu::check(
      cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, kMostSharedBytes),
      "reserving shared memory");
}

}  // namespace dtunet::kernels::hopper
