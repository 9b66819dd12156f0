#include "kernels/conv/avx2/strided.hpp"

#ifdef __AVX2__

#include <cstring>

#include "kernels/conv/avx2/winograd.hpp"
#include "kernels/conv/engines.hpp"

namespace dtunet::kernels::avx2 {
namespace {

constexpr int kVoxels = 6;  // at once, with two vectors of outputs: twelve accumulators
constexpr int kOutputs = 2 * kLanes;
constexpr int kInputsAtOnce = 4;  // in the weight gradient

/// Along one axis, tap `tap` reads the input at `stride * place + shift`.
struct Reach {
  int tap, shift;
};

/// The taps of one output along an axis. A transposed convolution has two such phases.
struct Phase {
  int count;
  Reach taps[3];
};
constexpr Phase kHalving{3, {{0, -1}, {1, 0}, {2, 1}}};
constexpr Phase kDoubling[2] = {{1, {{1, 0}}}, {2, {{2, 0}, {0, 1}}}};

/// A call computes all phases of a few voxels of the coarser grid's plane.
template <bool Doubling>
struct Forward {
  static constexpr int64_t kStride = Doubling ? 1 : 2;

  Activations input;
  const float* zeros;    // a voxel of them
  const float* weights;  // [tap, input, output]
  const float* bias;
  float* output;
  Extent extent, coarse, output_extent;
  int64_t outputs;
  float slope;

  using Sums = __m256[kVoxels][2];
  struct Places {
    int64_t y[kVoxels], x[kVoxels];
  };

  void operator()(int64_t n, int64_t z, int64_t block) const {
    // The last block repeats the plane's last voxel.
    Places at;
    for (int i = 0; i < kVoxels; ++i) {
      const auto voxel =
          static_cast<uint32_t>(std::min(block * kVoxels + i, coarse.h * coarse.w - 1));
      at.y[i] = voxel / static_cast<uint32_t>(coarse.w);
      at.x[i] = voxel % static_cast<uint32_t>(coarse.w);
    }
    // Within a plane, by shift from -1; negative outside it.
    int64_t offsets[3][3][kVoxels];
    for (int dy = Doubling ? 0 : -1; dy <= 1; ++dy) {
      for (int dx = Doubling ? 0 : -1; dx <= 1; ++dx) {
        for (int i = 0; i < kVoxels; ++i) {
          const int64_t y = kStride * at.y[i] + dy;
          const int64_t x = kStride * at.x[i] + dx;
          offsets[dy + 1][dx + 1][i] =
              extent.contains(0, y, x) ? extent.offset(0, y, x) * input.channels : -1;
        }
      }
    }
    for (int64_t channel = 0; channel < outputs; channel += kOutputs) {
      for (int phase = 0; phase < (Doubling ? 8 : 1); ++phase)
        compute(n, z, at, offsets, channel, phase);
    }
  }

  void compute(int64_t n, int64_t z, const Places& at, const int64_t (&offsets)[3][3][kVoxels],
               int64_t channel, int phase) const {
    const auto taps = [&](int bit) {
      const Phase& it = Doubling ? kDoubling[phase >> bit & 1] : kHalving;
      return std::span(it.taps, it.count);
    };
    Sums sums;
#pragma GCC unroll 12
    for (int i = 0; i < 2 * kVoxels; ++i) {
      sums[i / 2][i % 2] = bias == nullptr
                               ? _mm256_setzero_ps()
                               : _mm256_loadu_ps(bias + channel + int64_t{i % 2} * kLanes);
    }
    for (const Reach kd : taps(2)) {
      if (!extent.contains(kStride * z + kd.shift, 0, 0)) continue;
      const float* plane =
          input.values + extent.offset(n, kStride * z + kd.shift, 0, 0) * input.channels;
      for (const Reach kh : taps(1)) {
        for (const Reach kw : taps(0)) {
          add_tap(
              sums, plane, offsets[kh.shift + 1][kw.shift + 1],
              weights + (9 * kd.tap + 3 * kh.tap + kw.tap) * input.channels * outputs + channel);
        }
      }
    }
    constexpr int64_t kSpread = 2 / kStride;
#pragma GCC unroll 6
    for (int i = 0; i < kVoxels; ++i) {
      float* to = output + channel +
                  outputs * output_extent.offset(n, kSpread * z + (phase >> 2),
                                                 kSpread * at.y[i] + (phase >> 1 & 1),
                                                 kSpread * at.x[i] + (phase & 1));
      _mm256_storeu_ps(to, leaky_relu(sums[i][0], slope));
      _mm256_storeu_ps(to + kLanes, leaky_relu(sums[i][1], slope));
    }
  }

  void add_tap(Sums& sums, const float* plane, const int64_t* offsets, const float* weight) const {
    const float* voxels[kVoxels];
#pragma GCC unroll 6
    for (int i = 0; i < kVoxels; ++i) voxels[i] = offsets[i] < 0 ? zeros : plane + offsets[i];
    for (int64_t channel = 0; channel < input.channels; ++channel, weight += outputs) {
      const __m256 low = _mm256_loadu_ps(weight);
      const __m256 high = _mm256_loadu_ps(weight + kLanes);
#pragma GCC unroll 6
      for (int i = 0; i < kVoxels; ++i) {
        const __m256 value = _mm256_set1_ps(voxels[i][channel]);
        sums[i][0] = _mm256_fmadd_ps(value, low, sums[i][0]);
        sums[i][1] = _mm256_fmadd_ps(value, high, sums[i][1]);
      }
    }
  }
};

class StridedConvolution final : public Convolution {
 public:
  explicit StridedConvolution(const ConvolutionProblem& problem)
      : Convolution(problem), zeros_(problem.inputs[0]) {}

 private:
  std::vector<Tensor> pack(const Filter& filter) const override {
    return {pack_filter(filter, FilterOrder::tap_input_output, DType::f32)};
  }

  void run(const Packed& packed, const std::vector<Tensor>& inputs,
           const Tensor& output) const override {
    const ConvolutionProblem& p = problem();
    const auto run_as = [&](auto doubling) {
      const Extent coarse = doubling ? p.extent : p.output_extent();
      for_each(p.kernel_info("avx2", p.inputs[0]), p.device,
               {p.batch, coarse.d, ceil_div<int64_t>(coarse.h * coarse.w, kVoxels)},
               Forward<doubling>{{inputs[0].data<float>(), p.inputs[0]},
                                 zeros_.data(),
                                 packed.filters[0].data<float>(),
                                 packed.bias.data<float>(),
                                 output.data<float>(),
                                 p.extent,
                                 coarse,
                                 p.output_extent(),
                                 p.outputs,
                                 p.slope});
    };
    p.mode == ConvMode::transposed ? run_as(std::true_type()) : run_as(std::false_type());
  }

  std::vector<float> zeros_;
};

/// A call sums one depth tap over a share of the output's planes, a few rows at a time so that they
/// stay in the nearest cache.
struct WeightGradientShare {
  Activations x, dy;
  float* shares;  // [share, input, tap, output]
  Extent extent, coarse;
  int64_t planes, count;

  void operator()(int64_t share, int64_t kd) const {
    float* sums = shares + (share * x.channels * kTaps + 9 * kd) * dy.channels;
    for (int64_t input = 0; input < x.channels; ++input)
      std::memset(sums + input * kTaps * dy.channels, 0, 9 * dy.channels * sizeof(float));
    const int64_t rows = ceil_div<int64_t>(768, coarse.w * x.channels);
    for (int64_t plane = planes * share / count; plane < planes * (share + 1) / count; ++plane) {
      const int64_t z = 2 * (plane % coarse.d) + kd - 1;
      if (!extent.contains(z, 0, 0)) continue;
      const float* from = x.values + extent.offset(plane / coarse.d, z, 0, 0) * x.channels;
      const float* gradient = dy.values + coarse.offset(plane, 0, 0) * dy.channels;
      for (int64_t row = 0; row < coarse.h; row += rows) {
        for (int tap = 0; tap < 9; ++tap) {
          for (int64_t input = 0; input < x.channels; input += kInputsAtOnce) {
            for (int64_t output = 0; output < dy.channels; output += kOutputs) {
              add_rows(from + input, gradient + output, row, row + rows, tap,
                       sums + (input * kTaps + tap) * dy.channels + output);
            }
          }
        }
      }
    }
  }

  void add_rows(const float* from, const float* gradient, int64_t begin, int64_t end, int tap,
                float* to) const {
    const int down = tap / 3 - 1;
    const int right = tap % 3 - 1;
    const auto place = [&](int i) {
      return to + int64_t{i / 2} * kTaps * dy.channels + int64_t{i % 2} * kLanes;
    };
    __m256 sums[2 * kInputsAtOnce];
#pragma GCC unroll 8
    for (int i = 0; i < 2 * kInputsAtOnce; ++i) sums[i] = _mm256_loadu_ps(place(i));
    const int64_t first_column = right < 0 ? 1 : 0;
    const int64_t columns = std::min(coarse.w, (extent.w - right + 1) / 2) - first_column;
    for (int64_t row = begin; row < std::min(end, coarse.h); ++row) {
      if (!extent.contains(0, 2 * row + down, 0)) continue;
      const float* input =
          from + extent.offset(0, 2 * row + down, 2 * first_column + right) * x.channels;
      const float* output = gradient + coarse.offset(0, row, first_column) * dy.channels;
      for (int64_t column = 0; column < columns;
           ++column, input += 2 * x.channels, output += dy.channels) {
        const __m256 low = _mm256_loadu_ps(output);
        const __m256 high = _mm256_loadu_ps(output + kLanes);
#pragma GCC unroll 4
        for (size_t i = 0; i < kInputsAtOnce; ++i) {
          const __m256 value = _mm256_set1_ps(input[i]);
          sums[2 * i] = _mm256_fmadd_ps(value, low, sums[2 * i]);
          sums[2 * i + 1] = _mm256_fmadd_ps(value, high, sums[2 * i + 1]);
        }
      }
    }
#pragma GCC unroll 8
    for (int i = 0; i < 2 * kInputsAtOnce; ++i) _mm256_storeu_ps(place(i), sums[i]);
  }
};

}  // namespace

// From 128 channels on, the weights leave the cache, and oneDNN's blocking does better.
bool suits_strided(const ConvolutionProblem& problem) {
  return problem.inputs.size() == 1 && problem.inputs[0] % kInputsAtOnce == 0 &&
         problem.outputs % kOutputs == 0 && std::max(problem.inputs[0], problem.outputs) < 128;
}

std::unique_ptr<Convolution> make_strided(const ConvolutionProblem& problem) {
  return std::make_unique<StridedConvolution>(problem);
}

void strided_gradient(const ConvolutionProblem& problem, const Tensor& input,
                      const Tensor& output_gradient, const Filter& into) {
  constexpr int64_t kMostShares = 16;
  const Extent coarse = problem.output_extent();
  const int64_t planes = problem.batch * coarse.d;
  const int64_t count = std::clamp<int64_t>(problem.batch * coarse.voxels() / 512, 1, kMostShares);
  const Tensor shares =
      Tensor::empty({count, problem.inputs[0], kTaps, problem.outputs}, DType::f32);
  for_each(weight_gradient_info(problem, "avx2"), problem.device, {count, 3},
           WeightGradientShare{{input.data<float>(), problem.inputs[0]},
                               {output_gradient.data<float>(), problem.outputs},
                               shares.data<float>(),
                               problem.extent,
                               coarse,
                               planes,
                               count});
  add_shares(shares, into.adjoint(ConvMode::stride2));
}

}  // namespace dtunet::kernels::avx2
#endif
