#include "kernels/conv/hopper/cuda/setup.hpp"

#include <cudaTypedefs.h>

#include "tensor/error.hpp"

namespace dtunet::kernels::hopper {
namespace {

/// Through the runtime, so that the program starts on a machine without the driver's library.
PFN_cuTensorMapEncodeTiled_v12000 find_encoder() {
  void* function = nullptr;
  gpu::check(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &function, 12000,
                                              cudaEnableDefault),
             "finding the driver's TMA support");
  if (function == nullptr) fail("the GPU's driver has no TMA support; update it");
  return reinterpret_cast<PFN_cuTensorMapEncodeTiled_v12000>(function);
}

}  // namespace

bool is_hopper(Device device) {
  return device.is_cuda() && gpu::properties(device.index()).capability == 90;
}

CUtensorMap tile_map(void* address, const Shape& shape, TileBox tile) {
  static const auto encode = find_encoder();
  cuuint64_t sizes[5];
  cuuint64_t strides[5];  // of the axes after the first
  cuuint64_t stride = sizeof(BFloat16);
  for (int axis = 0; axis < 5; ++axis) {
    sizes[axis] = shape[4 - axis];
    strides[axis] = stride *= sizes[axis];
  }
  const cuuint32_t box[] = {
      static_cast<cuuint32_t>(tile.channels), static_cast<cuuint32_t>(tile.width),
      static_cast<cuuint32_t>(tile.height), static_cast<cuuint32_t>(tile.depth), 1};
  const cuuint32_t steps[] = {1, 1, 1, 1, 1};
  CUtensorMap map;
  const CUresult status =
      encode(&map, CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, 5, address, sizes, strides, box, steps,
             CU_TENSOR_MAP_INTERLEAVE_NONE,
             tile.channels == 32 ? CU_TENSOR_MAP_SWIZZLE_64B : CU_TENSOR_MAP_SWIZZLE_32B,
             CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  if (status != CUDA_SUCCESS) {
    fail("the driver refused a tensor map for {} (error {})", to_string(shape),
         static_cast<int>(status));
  }
  return map;
}

}  // namespace dtunet::kernels::hopper
