#pragma once

// The driver under every kernel that is written once for both devices. Such a kernel is a struct
// of addresses and sizes with a `DTUNET_HD void operator()(indices...) const`. It is a struct and
// not a lambda because nvcc calls a host-device lambda through a pointer on the CPU.

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "kernels/runtime/launch.hpp"
#include "tensor/host_device.hpp"

#ifdef __CUDACC__
#include "tensor/cuda/runtime.hpp"
#endif

namespace dtunet::kernels {

template <class T>
DTUNET_HD constexpr T ceil_div(T a, T b) {
  return (a + b - 1) / b;
}

namespace detail {

template <size_t Rank>
using Indices = std::array<int64_t, Rank>;

template <class Word, size_t Rank>
DTUNET_HD Indices<Rank> unflatten(Word flat, const Indices<Rank>& sizes) {
  Indices<Rank> at{};
  DTUNET_UNROLL
  for (size_t axis = Rank - 1; axis > 0; --axis) {
    at[axis] = static_cast<int64_t>(flat % static_cast<Word>(sizes[axis]));
    flat /= static_cast<Word>(sizes[axis]);
  }
  at[0] = static_cast<int64_t>(flat);
  return at;
}

template <class Kernel, size_t Rank, size_t... Outer>
DTUNET_HD void call(const Kernel& kernel, const Indices<Rank>& at, int64_t last,
                    std::index_sequence<Outer...> /*axes*/) {
  kernel(at[Outer]..., last);
}

/// Takes the kernel by value: a private copy cannot alias its outputs, which lets the compiler
/// keep its fields in registers and vectorise the inner loop. `flatten` inlines the kernel's
/// lambdas, whose own attributes nvcc does not pass on to the host's compiler.
template <class Kernel, size_t Rank>
__attribute__((flatten)) void run_range(const Kernel kernel, const Indices<Rank> sizes,
                                        int64_t begin, int64_t end) {
  Indices<Rank> at = unflatten(begin, sizes);
  for (int64_t left = end - begin; left > 0;) {
    const int64_t first = at[Rank - 1];
    const int64_t stop = std::min(sizes[Rank - 1], first + left);
    for (int64_t i = first; i < stop; ++i)
      call(kernel, at, i, std::make_index_sequence<Rank - 1>());
    left -= stop - first;
    at[Rank - 1] = 0;
    for (size_t axis = Rank - 1; axis-- > 0 && ++at[axis] == sizes[axis];) at[axis] = 0;
  }
}

template <class Kernel, size_t Rank>
void run_on_cpu(const Kernel& kernel, const Indices<Rank>& sizes, int64_t count) {
  // Several pieces a thread even out kernels whose cost depends on the data.
  const int64_t piece = ceil_div(count, int64_t{8} * cpu_threads());
#pragma omp parallel for schedule(dynamic)
  for (int64_t begin = 0; begin < count; begin += piece) {
    run_range(kernel, sizes, begin, std::min(begin + piece, count));
  }
}

#ifdef __CUDACC__
constexpr int kBlockThreads = 256;

template <class Kernel, size_t Rank>
__global__ void __launch_bounds__(kBlockThreads)
    run_on_gpu(const Kernel kernel, const Indices<Rank> sizes, int64_t count) {
  const int64_t flat = int64_t{blockIdx.x} * kBlockThreads + threadIdx.x;
  if (flat >= count) return;
  // A 64-bit division costs a GPU about four 32-bit ones.
  const Indices<Rank> at =
      count >> 32 == 0 ? unflatten(static_cast<uint32_t>(flat), sizes) : unflatten(flat, sizes);
  call(kernel, at, at[Rank - 1], std::make_index_sequence<Rank - 1>());
}
#endif

template <class Kernel, size_t Rank>
struct Sweep {
  Kernel kernel;
  Indices<Rank> sizes;
  int64_t count;
  Device device;

  void operator()() const {
#ifdef __CUDACC__
    if (device.is_cuda()) {
      const auto blocks = static_cast<unsigned>(ceil_div(count, int64_t{kBlockThreads}));
      run_on_gpu<<<blocks, kBlockThreads, 0, gpu::stream()>>>(kernel, sizes, count);
      return;
    }
#endif
    run_on_cpu(kernel, sizes, count);
  }
};

}  // namespace detail

/// Calls `kernel(i, j, ...)` once for every index below `sizes`, in parallel and in no set order.
/// The last index runs fastest: along a CPU thread's inner loop, and across a GPU's warp.
template <class Kernel, size_t Rank>
void for_each(KernelInfo info, Device device, const int64_t (&sizes)[Rank], const Kernel& kernel) {
  detail::Sweep<Kernel, Rank> sweep{kernel, std::to_array(sizes), 1, device};
  for (const int64_t size : sizes) sweep.count *= size;
  if (sweep.count > 0) launch(std::move(info), device, sweep);
}

}  // namespace dtunet::kernels
