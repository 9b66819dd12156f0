#pragma once

// Sixteen lanes of bf16 on a processor with AVX-512. A kernel needs no second version for that: it
// is inlined whole into a function that is compiled for those instructions.

#include "kernels/device/reduce.cuh"
#include "kernels/runtime/precision.hpp"

#ifdef __x86_64__
#define DTUNET_WIDE __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl"), flatten))
#else
#define DTUNET_WIDE
#endif

namespace dtunet::kernels {

using WideLanes = Lanes<BFloat16, 16>;

inline bool suits_wide_lanes(Device device, DType dtype, int64_t channels) {
  return !device.is_cuda() && dtype == DType::bf16 && channels % WideLanes::kCount == 0 &&
         cpu_multiplies_bf16();
}

/// `with_lanes` for the channels of `x`. The body launches with `for_each_in` or `reduce_pieces`.
template <class Body>
void with_widest_lanes(const Tensor& x, Body body) {
  const int64_t channels = x.size(-1);
  if (suits_wide_lanes(x.device(), x.dtype(), channels)) return body(WideLanes{});
  // DTUNet's first layer has half its width: 4 channels at width 8, and 12 at 24.
  if (channels % 8 == 4 && x.dtype() == DType::bf16) return body(Lanes<BFloat16, 4>{});
  if (channels % 8 == 4 && x.dtype() == DType::f32) return body(Lanes<float, 4>{});
  with_lanes(x.dtype(), channels, body);
}

/// The sum of the lanes. Sixteen are folded first, since one by one they cost more than their job.
template <class Value, int N>
DTUNET_HD Value total_of(const Vector<Value, N>& values) {
  if constexpr (N < WideLanes::kCount) {
    return values.total();
  } else {
    Vector<Value, N / 4> quarters[4];
    memcpy(quarters, &values, sizeof values);
    return ((quarters[0] + quarters[1]) + (quarters[2] + quarters[3])).total();
  }
}

#ifndef __CUDA_ARCH__
/// g++ would go lane by lane through two choices in a row. A true lane of a comparison is a NaN.
inline WideLanes::Values larger(const WideLanes::Values& a, const WideLanes::Values& b) {
  using Words = WideLanes::Words;
  // NOLINTNEXTLINE(misc-redundant-expression): isnan takes no vector
  return {(WideLanes::Values::Native)((Words)(b.at > a.at ? b.at : a.at) | (Words)(b.at != b.at))};
}
#endif

namespace detail {

template <class Kernel, size_t Rank>
struct WideSweep {
  Kernel kernel;
  Indices<Rank> sizes;
  int64_t count;

  void operator()() const {
    const int64_t piece = ceil_div(count, int64_t{8} * cpu_threads());
#pragma omp parallel for schedule(dynamic)
    for (int64_t begin = 0; begin < count; begin += piece)
      run(begin, std::min(begin + piece, count));
  }

  DTUNET_WIDE void run(int64_t begin, int64_t end) const { run_range(kernel, sizes, begin, end); }
};

template <class Kernel>
  requires std::is_same_v<typename Kernel::Channels, WideLanes>
struct RunReduction<Kernel> {
  ReducePiece<Kernel> job;
  int64_t samples;
  Device device;

  void operator()() const {
    WideSweep<ReducePiece<Kernel>, 2>{
        job, {samples, job.pieces.count}, samples * job.pieces.count}();
  }
};

}  // namespace detail

/// `for_each` for a kernel that works in the lanes `L`.
template <class L, class Kernel, size_t Rank>
void for_each_in(KernelInfo info, Device device, const int64_t (&sizes)[Rank],
                 const Kernel& kernel) {
  if constexpr (std::is_same_v<L, WideLanes>) {
    detail::WideSweep<Kernel, Rank> sweep{kernel, std::to_array(sizes), 1};
    for (const int64_t size : sizes) sweep.count *= size;
    if (sweep.count > 0) launch(std::move(info), device, sweep);
  } else {
    for_each(std::move(info), device, sizes, kernel);
  }
}

}  // namespace dtunet::kernels
