#pragma once

// The driver under every reduction over voxels. A sample's voxels are cut into pieces by their
// count alone, and each piece and then the pieces are joined in a fixed order, so no run and no
// number of CPU threads changes a bit of the result.

#include <array>
#include <cmath>

#include "kernels/device/for_each.cuh"
#include "kernels/device/formulas.cuh"
#include "kernels/runtime/expect.hpp"

namespace dtunet::kernels {

/// Activations as [samples, voxels, channels].
struct Rows {
  int64_t samples;
  int64_t voxels;
  int64_t channels;

  static Rows of(const Tensor& x) {
    expect_activations("the input", x);
    return {x.size(0), Extent::of(x).voxels(), x.size(-1)};
  }
  /// The whole batch as one sample.
  static Rows pooled(const Tensor& x) { return {1, x.count() / x.size(-1), x.size(-1)}; }

  DTUNET_HD int64_t offset(int64_t n, int64_t voxel) const {
    return (n * voxels + voxel) * channels;
  }
};

/// What a reduction's kernel derives from. It gives `Count` results a channel: sums, but maxima for
/// those whose bit is set in `Maxima`. The kernel adds
/// `DTUNET_HD Terms operator()(int64_t n, int64_t voxel, int64_t first_channel) const`.
template <class L, int Count, unsigned Maxima = 0>
struct Reduction {
  using Channels = L;
  using Value = typename L::Value;
  using Terms = std::array<typename L::Values, Count>;
  static constexpr int kCount = Count;

  DTUNET_HD static Value neutral(int k) { return (Maxima >> k & 1) != 0 ? -INFINITY : 0; }

  template <class V>
  DTUNET_HD static V join(int k, const V& a, const V& b) {
    return (Maxima >> k & 1) != 0 ? larger(a, b) : a + b;
  }

  /// Joins the terms of every `step`-th voxel from `begin` to before `end`.
  template <class Kernel>
  DTUNET_HD static Terms over(const Kernel& kernel, int64_t n, int64_t begin, int64_t end,
                              int64_t step, int64_t channel) {
    Terms joined;
    DTUNET_UNROLL
    for (int k = 0; k < Count; ++k) joined[k] = L::Values::all(neutral(k));
    const auto add = [&](const Terms& terms) {
      DTUNET_UNROLL
      for (int k = 0; k < Count; ++k) joined[k] = join(k, joined[k], terms[k]);
    };
    int64_t voxel = begin;
#ifdef __CUDA_ARCH__
    // With no branch between them, a thread has the loads of four voxels in flight.
    for (; voxel + 3 * step < end; voxel += 4 * step) {
      DTUNET_UNROLL
      for (int i = 0; i < 4; ++i) add(kernel(n, voxel + i * step, channel));
    }
#pragma unroll 1
#endif
    for (; voxel < end; voxel += step) add(kernel(n, voxel, channel));
    return joined;
  }
};

/// The pieces' results, [samples, pieces, count, channels], for the kernel that joins them.
template <class Kernel>
struct Pieces {
  typename Kernel::Value* values;
  int64_t count;
  int64_t channels;

  explicit Pieces(const Tensor& partial)
      : values(partial.data<typename Kernel::Value>()),
        count(partial.size(1)),
        channels(partial.size(3)) {}

  DTUNET_HD auto* at(int64_t n, int64_t piece, int k) const {
    return values + ((n * count + piece) * Kernel::kCount + k) * channels;
  }

  DTUNET_HD double total(int64_t n, int k, int64_t channel) const {
    double joined = Kernel::neutral(k);
#ifdef __CUDA_ARCH__
#pragma unroll 16
#endif
    for (int64_t piece = 0; piece < count; ++piece)
      joined = Kernel::join(k, joined, double{at(n, piece, k)[channel]});
    return joined;
  }
};

namespace detail {

template <class Kernel>
struct ReducePiece {
  using Wide = typename Kernel::Channels::Wide;
  Kernel kernel;
  Pieces<Kernel> pieces;
  int64_t voxels;

  DTUNET_HD int64_t begin_of(int64_t piece) const { return voxels * piece / pieces.count; }

  /// On the CPU. Short stretches stay in L1 while each group of channels passes over them.
  DTUNET_HD void operator()(int64_t n, int64_t piece) const {
    constexpr int64_t kStretch = 64;
    const int64_t end = begin_of(piece + 1);
    for (int64_t begin = begin_of(piece), first = begin; begin < end; begin += kStretch) {
      for (int64_t channel = 0; channel < pieces.channels; channel += Wide::kCount) {
        const auto terms =
            Kernel::over(kernel, n, begin, std::min(begin + kStretch, end), 1, channel);
        for (int k = 0; k < Kernel::kCount; ++k) {
          auto* place = pieces.at(n, piece, k) + channel;
          Wide::store(place,
                      begin == first ? terms[k] : Kernel::join(k, Wide::load(place), terms[k]));
        }
      }
    }
  }
};

#ifdef __CUDACC__
constexpr int kReduceThreads = 512;
constexpr int kReduceGroups = 32;  // of channels, at most, in a block

/// A block takes a piece. Its threads form rows of `groups`, so that a warp reads whole voxels.
template <class Kernel>
__global__ void __launch_bounds__(kReduceThreads)
    reduce_on_gpu(const ReducePiece<Kernel> job, int groups) {
  constexpr int kLanes = Kernel::Channels::kCount;
  __shared__ typename Kernel::Value shared[kReduceThreads * kLanes];
  const int rows = kReduceThreads / groups;
  const int row = threadIdx.x / groups;
  const int64_t first_channel = int64_t{blockIdx.y} * groups * kLanes;
  const int64_t channel = first_channel + threadIdx.x % groups * kLanes;
  const bool idle = row >= rows || channel >= job.pieces.channels;
  const auto terms =
      Kernel::over(job.kernel, blockIdx.z, job.begin_of(blockIdx.x) + row,
                   idle ? 0 : job.begin_of(blockIdx.x + 1), rows, idle ? 0 : channel);
#pragma unroll
  for (int k = 0; k < Kernel::kCount; ++k) {
#pragma unroll
    for (int i = 0; i < kLanes; ++i) shared[threadIdx.x * kLanes + i] = terms[k][i];
    __syncthreads();
    if (threadIdx.x < groups * kLanes && first_channel + threadIdx.x < job.pieces.channels) {
      auto joined = shared[threadIdx.x];
      for (int r = 1; r < rows; ++r)
        joined = Kernel::join(k, joined, shared[r * groups * kLanes + threadIdx.x]);
      job.pieces.at(blockIdx.z, blockIdx.x, k)[first_channel + threadIdx.x] = joined;
    }
    __syncthreads();
  }
}

#endif

template <class Kernel>
struct RunReduction {
  ReducePiece<Kernel> job;
  int64_t samples;
  Device device;

  void operator()() const {
#ifdef __CUDACC__
    if (device.is_cuda()) {
      const int64_t all_groups = job.pieces.channels / Kernel::Channels::kCount;
      const int64_t groups = std::min<int64_t>(all_groups, kReduceGroups);
      const dim3 grid(job.pieces.count, ceil_div(all_groups, groups), samples);
      reduce_on_gpu<<<grid, kReduceThreads, 0, gpu::stream()>>>(job, static_cast<int>(groups));
      return;
    }
#endif
    run_on_cpu(job, Indices<2>{samples, job.pieces.count}, samples * job.pieces.count);
  }
};

template <class Kernel>
struct JoinPieces {
  Pieces<Kernel> pieces;
  typename Kernel::Value* totals;

  DTUNET_HD void operator()(int64_t n, int64_t k, int64_t channel) const {
    totals[(n * Kernel::kCount + k) * pieces.channels + channel] =
        pieces.total(n, static_cast<int>(k), channel);
  }
};

}  // namespace detail

/// The first half of a reduction, for a caller whose own kernel joins the `Pieces`.
template <class Kernel>
Tensor reduce_pieces(KernelInfo info, Device device, Rows rows, const Kernel& kernel) {
  // About one block for each of a large GPU's multiprocessors.
  const int64_t count =
      std::min(ceil_div<int64_t>(rows.voxels, 64), ceil_div<int64_t>(128, rows.samples));
  Tensor partial = Tensor::empty({rows.samples, count, Kernel::kCount, rows.channels},
                                 dtype_of<typename Kernel::Value>(), device);
  const detail::ReducePiece<Kernel> job{kernel, Pieces<Kernel>(partial), rows.voxels};
  launch(std::move(info), device, detail::RunReduction<Kernel>{job, rows.samples, device});
  return partial;
}

/// [samples, count, channels].
template <class Kernel>
Tensor reduce(const KernelInfo& info, Device device, Rows rows, const Kernel& kernel) {
  const Tensor partial = reduce_pieces(info, device, rows, kernel);
  Tensor totals =
      Tensor::empty({rows.samples, Kernel::kCount, rows.channels}, partial.dtype(), device);
  for_each(
      {info.name + "/join", partial.bytes()}, device, {rows.samples, Kernel::kCount, rows.channels},
      detail::JoinPieces<Kernel>{Pieces<Kernel>(partial), totals.data<typename Kernel::Value>()});
  return totals;
}

}  // namespace dtunet::kernels
