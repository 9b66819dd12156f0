// The weight gradient of winograd.hpp: the transformed input times the transformed gradient of the
// output, summed over bricks, and transformed back once. Shares depend on the problem alone, so the
// result has the same bits on any number of threads.

#include "kernels/conv/engines.hpp"

#ifdef __AVX2__

#include <cstring>

#include <omp.h>

#include "kernels/conv/avx2/strided.hpp"
#include "kernels/conv/avx2/winograd.hpp"

namespace dtunet::kernels {
namespace avx2 {
namespace {

constexpr int kVectors = 4;  // of inputs, and of outputs, in a share: its sums then fit the cache
constexpr int64_t kChannels = int64_t{kVectors} * kLanes;
constexpr int kInputsAtOnce = 4;
constexpr int64_t kJobsWanted = 32;
constexpr int64_t kLeastBricksInShare = 16;  // which repay clearing and storing its sums

template <int Depth>
struct Share {
  struct Scratch {
    Transformed<Depth + 2> inputs[kVectors];
    Transformed<Depth> outputs;
    __m256 sums[kVectors * kPoints * kChannels * 3];  // [output vector, point, input, depth tap]
  };

  Activations x, dy;
  Extent extent;
  int64_t first_input, first_output;
  Scratch& scratch;
  const int64_t inputs = std::min(kChannels, x.channels - first_input);
  const int64_t outputs = std::min(kChannels, dy.channels - first_output);
  const int64_t padded_inputs = ceil_div<int64_t>(inputs, kInputsAtOnce) * kInputsAtOnce;

  void clear() const {
    std::memset(scratch.sums, 0,
                vectors_of(outputs) * kPoints * padded_inputs * 3 * sizeof(__m256));
  }

  void add(Brick brick) const {
    for (int vector = 0; vector < vectors_of(inputs); ++vector) {
      transform_brick<InputTransform>(x, extent, {brick.n, brick.z - 1, brick.y - 1, brick.x - 1},
                                      first_input + int64_t{vector} * kLanes,
                                      scratch.inputs[vector]);
    }
    __m256* sums = scratch.sums;
    for (int64_t output = 0; output < outputs; output += kLanes) {
      transform_brick<OutputGradientTransform>(dy, extent, brick, first_output + output,
                                               scratch.outputs);
      for (int point = 0; point < kPoints; ++point) {
        for (int input = 0; input < inputs; input += kInputsAtOnce, sums += kInputsAtOnce * 3L) {
          multiply(reinterpret_cast<const float*>(scratch.inputs[input / kLanes].at[point]) +
                       input % kLanes,
                   scratch.outputs.at[point], sums);
        }
      }
    }
  }

  [[gnu::noinline]] static void multiply(const float* input, const __m256* gradient, __m256* to) {
    __m256 sums[kInputsAtOnce * 3];
#pragma GCC unroll 12
    for (int i = 0; i < kInputsAtOnce * 3; ++i) sums[i] = to[i];
#pragma GCC unroll 14
    for (int z = 0; z < Depth + 2; ++z) {
#pragma GCC unroll 4
      for (int lane = 0; lane < kInputsAtOnce; ++lane) {
        const __m256 value = _mm256_set1_ps(input[z * kLanes + lane]);
#pragma GCC unroll 3
        for (int kd = 0; kd < 3; ++kd) {
          if (z >= kd && z - kd < Depth) multiply_add(sums[3 * lane + kd], value, gradient[z - kd]);
        }
      }
    }
#pragma GCC unroll 12
    for (int i = 0; i < kInputsAtOnce * 3; ++i) to[i] = sums[i];
  }

  /// `share` is [input, tap, output], for all channels.
  void store(float* share) const {
    for (int64_t output = 0; output < outputs; output += kLanes) {
      for (int64_t input = 0; input < inputs; ++input) {
        for (int64_t kd = 0; kd < 3; ++kd) {
          const __m256* sums =
              scratch.sums + (output / kLanes * kPoints * padded_inputs + input) * 3 + kd;
          float* to = share + ((first_input + input) * kTaps + 9 * kd) * dy.channels +
                      first_output + output;
          transform_tile<FilterGradientTransform>(
              [&](int row, int column) { return sums[(row * kSide + column) * padded_inputs * 3]; },
              [&](int row, int column, __m256 value) {
                store_lanes(to + (3 * row + column) * dy.channels, value, outputs - output);
              });
        }
      }
    }
  }
};

template <int Depth>
void correlate(const ConvolutionProblem& p, Activations x, Activations dy, const Filter& into) {
  using Scratch = typename Share<Depth>::Scratch;
  const Bricks<Depth> bricks(p.batch, p.extent);
  const int64_t chunks = ceil_div(x.channels, kChannels);
  const int64_t slices = chunks * ceil_div(dy.channels, kChannels);
  const int64_t count =
      std::clamp<int64_t>(bricks.count() / kLeastBricksInShare, 1, ceil_div(kJobsWanted, slices));
  const int threads = cpu_threads();
  const Tensor scratch = Tensor::empty({threads, sizeof(Scratch)}, DType::u8);
  const Tensor shares = Tensor::empty({count, x.channels, kTaps, dy.channels}, DType::f32);
  launch(weight_gradient_info(p, "avx2"), p.device,
         [=, extent = p.extent, memory = static_cast<Scratch*>(scratch.raw()),
          sums = shares.data<float>()] {
#pragma omp parallel for num_threads(threads) schedule(dynamic)
           for (int64_t job = 0; job < count * slices; ++job) {
             const int64_t number = job / slices;
             const Share<Depth> share{x,
                                      dy,
                                      extent,
                                      job % chunks * kChannels,
                                      job % slices / chunks * kChannels,
                                      memory[omp_get_thread_num()]};
             share.clear();
             for (int64_t brick = bricks.count() * number / count;
                  brick < bricks.count() * (number + 1) / count; ++brick)
               share.add(bricks[brick]);
             share.store(sums + number * x.channels * kTaps * dy.channels);
           }
         });
  add_shares(shares, into.adjoint(ConvMode::stride2));
}

}  // namespace
}  // namespace avx2

WeightGradient make_avx2_gradient(const ConvolutionProblem& problem) {
  if (problem.mode != ConvMode::stride1) return std::bind_front(avx2::strided_gradient, problem);
  return [problem](const Tensor& input, const Tensor& output_gradient, const Filter& into) {
    avx2::with_brick_depth(problem.extent.d, [&](auto depth) {
      avx2::correlate<depth>(problem, {input.data<float>(), problem.inputs[0]},
                             {output_gradient.data<float>(), problem.outputs}, into);
    });
  };
}

}  // namespace dtunet::kernels
#endif
