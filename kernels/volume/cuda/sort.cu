#include <thrust/copy.h>
#include <thrust/execution_policy.h>
#include <thrust/sort.h>

#include "kernels/runtime/launch.hpp"
#include "kernels/volume/cuda/sort.hpp"
#include "tensor/cuda/runtime.hpp"

namespace dtunet::kernels {
namespace {

struct IsFiniteAbove {
  float above;

  __device__ bool operator()(float value) const { return value > above && isfinite(value); }
};

/// Thrust's own allocator calls cudaMalloc and cudaFree, which wait for the whole GPU.
struct Scratch {
  using value_type = char;

  char* allocate(std::ptrdiff_t bytes) {
    return reinterpret_cast<char*>(blocks.emplace_back(dtunet::allocate(bytes, device)).get());
  }
  void deallocate(char* /*block*/, size_t /*bytes*/) {}

  Device device;
  std::vector<Storage> blocks;
};

}  // namespace

Tensor sorted_finite(const Tensor& values, float above) {
  const Tensor kept = Tensor::empty({values.count()}, DType::f32, values.device());
  int64_t count = 0;
  Launch{{"sorted_finite", 2 * values.bytes()}, values.device(), [&] {
           Scratch scratch{values.device(), {}};
           const auto policy = thrust::cuda::par(scratch).on(gpu::stream());
           const float* first = values.data<float>();
           float* end = thrust::copy_if(policy, first, first + values.count(), kept.data<float>(),
                                        IsFiniteAbove{above});
           thrust::sort(policy, kept.data<float>(), end);
           count = end - kept.data<float>();
         }}();
  return kept.slice(0, count);
}

}  // namespace dtunet::kernels
