#include <numeric>

#include "kernels/runtime/launch.hpp"
#include "kernels/volume/compact.hpp"

#ifdef __CUDACC__
#include <cub/device/device_scan.cuh>

#include "tensor/cuda/runtime.hpp"
#endif

namespace dtunet::kernels {

int32_t accumulate_counts(const Tensor& counts) {
  auto* const first = counts.data<int32_t>();
  const int64_t size = counts.count();
  const Device device = counts.device();
  launch({"accumulate_counts", 2 * counts.bytes()}, device, [=] {
#ifdef __CUDACC__
    if (device.is_cuda()) {
      size_t bytes = 0;
      const auto scan = [&](void* scratch) {
        gpu::check(cub::DeviceScan::InclusiveSum(scratch, bytes, first, first, size, gpu::stream()),
                   "accumulate_counts");
      };
      scan(nullptr);  // only asks how much scratch memory it takes
      scan(allocate(static_cast<int64_t>(bytes), device).get());
      return;
    }
#endif
    std::inclusive_scan(first, first + size, first);
  });
  return counts.slice(size - 1, size).to_vector<int32_t>()[0];
}

}  // namespace dtunet::kernels
