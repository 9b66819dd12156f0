#include "kernels/runtime/cuda/blas.hpp"

#include <map>
#include <memory>
#include <type_traits>

#include <cublas_v2.h>

#include "kernels/runtime/cuda/library.hpp"
#include "tensor/allocator.hpp"
#include "tensor/cuda/runtime.hpp"
#include "tensor/error.hpp"

namespace dtunet::kernels {
namespace {

const Library& cublas() {
  static const Library library("cublas", CUBLAS_VER_MAJOR);
  return library;
}
#define DTUNET_CUBLAS(name) DTUNET_FUNCTION_OF(cublas(), name)

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS)
    fail("cuBLAS failed: {}", DTUNET_CUBLAS(cublasGetStatusString)(status));
}

/// One a thread and GPU, like the stream that it is bound to. The GPU must be the current one.
cublasHandle_t handle(Device device) {
  struct Handle {
    Storage workspace;
    std::shared_ptr<cublasContext> context;
  };
  thread_local std::map<int, Handle> handles;
  Handle& known = handles[device.index()];
  if (!known.context) {
    cublasHandle_t created = nullptr;
    check(DTUNET_CUBLAS(cublasCreate_v2)(&created));
    known.context.reset(created, DTUNET_CUBLAS(cublasDestroy_v2));
    check(DTUNET_CUBLAS(cublasSetStream_v2)(created, gpu::stream()));
    // With none of its own, cuBLAS would add allocations to a captured graph.
    constexpr int64_t kWorkspaceBytes = 4 << 20;
    known.workspace = allocate(kWorkspaceBytes, device);
    check(DTUNET_CUBLAS(cublasSetWorkspace_v2)(created, known.workspace.get(), kWorkspaceBytes));
  }
  return known.context.get();
}

}  // namespace

template <class T>
void multiply_transposed(Device device, const T* a, const T* b, T* c, int64_t m, int64_t n,
                         int64_t k) {
  const T one = 1;
  const T zero = 0;
  // cuBLAS is column-major, so it is asked for transpose(c) = b * transpose(a).
  const auto call = [&](auto gemm) {
    check(gemm(handle(device), CUBLAS_OP_T, CUBLAS_OP_N, static_cast<int>(n), static_cast<int>(m),
               static_cast<int>(k), &one, b, static_cast<int>(k), a, static_cast<int>(k), &zero, c,
               static_cast<int>(n)));
  };
  if constexpr (std::is_same_v<T, float>) {
    call(DTUNET_CUBLAS(cublasSgemm_v2));
  } else {
    call(DTUNET_CUBLAS(cublasDgemm_v2));
  }
}

template void multiply_transposed(Device, const float*, const float*, float*, int64_t, int64_t,
                                  int64_t);
template void multiply_transposed(Device, const double*, const double*, double*, int64_t, int64_t,
                                  int64_t);

}  // namespace dtunet::kernels
