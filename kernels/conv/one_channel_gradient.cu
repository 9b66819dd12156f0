// The weight gradient of a network's first and last layers: 27 sums for each channel of the wide
// side. A call keeps nine of them in registers over its share of the voxels.

#include "kernels/conv/engines.hpp"
#include "kernels/device/wide_lanes.cuh"

namespace dtunet::kernels {
namespace {

constexpr int kRun = 8;  // voxels along the width, at a time
constexpr int64_t kLeastRunsInShare = 4;

// Enough to give every thread work, and few enough to be added up quickly.
constexpr int64_t kSharesOnCpu = 64;
constexpr int64_t kSharesOnGpu = 4096;

/// Written for one output: tap t pairs the wide voxel v with the narrow voxel v + 1 - t.
template <class L>
struct SumShare {
  using T = typename L::Element;
  using Values = typename L::Values;

  const T* wide;
  const T* narrow;
  float* shares;  // [share, tap, channel]
  Extent extent;
  int64_t channels;
  int64_t runs;
  int64_t runs_in_share;

  DTUNET_HD void operator()(int64_t share, int64_t kd, int64_t group) const {
    const int64_t begin = share * runs_in_share * kRun;
    const int64_t end = std::min(begin + runs_in_share * kRun, runs * kRun);
    int64_t x = begin % extent.w;
    int64_t y = begin / extent.w % extent.h;
    int64_t z = begin / extent.w / extent.h % extent.d;
    Values sums[9] = {};
    for (int64_t voxel = begin; voxel < end; voxel += kRun) {
      if (extent.contains(z + 1 - kd, 0, 0)) {
        add_run(sums, wide + voxel * channels + group * L::kCount,
                narrow + voxel + extent.offset(1 - kd, 0, 0), y, x);
      }
      x = x + kRun == extent.w ? 0 : x + kRun;
      if (x == 0) y = y + 1 == extent.h ? 0 : y + 1;
      if (x == 0 && y == 0) z = z + 1 == extent.d ? 0 : z + 1;
    }
    float* to = shares + (share * kTaps + 9 * kd) * channels + group * L::kCount;
    DTUNET_UNROLL
    for (int tap = 0; tap < 9; ++tap) L::Wide::store(to + tap * channels, sums[tap]);
  }

  DTUNET_HD void add_run(Values (&sums)[9], const T* run, const T* centre, int64_t y,
                         int64_t x) const {
    float near[3][kRun + 2] = {};
    DTUNET_UNROLL
    for (int kh = 0; kh < 3; ++kh) {
      if (!extent.contains(0, y + 1 - kh, 0)) continue;
      const T* line = centre + (1 - kh) * extent.w;
      const auto inner = Lanes<T, kRun>::load(line);
      DTUNET_UNROLL
      for (int v = 0; v < kRun; ++v) near[kh][v + 1] = inner[v];
      if (x > 0) near[kh][0] = line[-1];
      if (x + kRun < extent.w) near[kh][kRun + 1] = line[kRun];
    }
    DTUNET_UNROLL
    for (int v = 0; v < kRun; ++v) {
      const Values values = L::load(run + v * channels);
      DTUNET_UNROLL
      for (int tap = 0; tap < 9; ++tap) sums[tap] += values * near[tap / 3][v + 2 - tap % 3];
    }
  }
};

void sum_shares(const ConvolutionProblem& p, const Tensor& wide, const Tensor& narrow,
                const Filter& into) {
  const int64_t channels = wide.size(-1);
  const int64_t runs = narrow.count() / kRun;
  const int64_t runs_in_share =
      std::max(kLeastRunsInShare, ceil_div(runs, p.device.is_cuda() ? kSharesOnGpu : kSharesOnCpu));
  const Tensor shares =
      Tensor::empty({ceil_div(runs, runs_in_share), 1, kTaps, channels}, DType::f32, p.device);
  const auto run = [&]<class L>(L /*lanes*/) {
    using T = typename L::Element;
    for_each_in<L>(weight_gradient_info(p, "one_channel"), p.device,
                   {shares.size(0), 3, channels / L::kCount},
                   SumShare<L>{wide.data<T>(), narrow.data<T>(), shares.data<float>(), p.extent,
                               channels, runs, runs_in_share});
  };
  const auto run_as = [&]<class T>(T /*element*/) {
    if (channels % 8 == 0) return run(Lanes<T, 8>{});
    channels % 4 == 0 ? run(Lanes<T, 4>{}) : run(Lanes<T, 1>{});
  };
  if (suits_wide_lanes(p.device, p.dtype, channels)) {
    run(WideLanes{});
  } else {
    p.dtype == DType::bf16 ? run_as(BFloat16{}) : run_as(float{});
  }
  add_shares(shares, into);
}

}  // namespace

bool one_channel_gradient_supports(const ConvolutionProblem& problem) {
  return problem.mode == ConvMode::stride1 && std::min(problem.inputs[0], problem.outputs) == 1 &&
         problem.extent.w % kRun == 0 && problem.dtype != DType::f64;
}

WeightGradient make_one_channel_gradient(const ConvolutionProblem& problem) {
  return [problem](const Tensor& input, const Tensor& output_gradient, const Filter& into) {
    if (problem.outputs == 1) return sum_shares(problem, input, output_gradient, into);
    // A layer of one input is the adjoint of a layer of one output.
    sum_shares(problem, output_gradient, input, into.adjoint(ConvMode::stride1));
  };
}

}  // namespace dtunet::kernels
