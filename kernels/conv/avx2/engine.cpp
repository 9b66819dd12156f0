// Convolution in fp32 with AVX2. At stride 1 it multiplies a quarter as much as oneDNN's direct
// sums: see winograd.hpp.

#include "kernels/conv/engines.hpp"

#ifdef __AVX2__

#include <omp.h>

#include "kernels/conv/avx2/strided.hpp"
#include "kernels/conv/avx2/winograd.hpp"

namespace dtunet::kernels {
namespace avx2 {
namespace {

/// To [vector of outputs, point, input, depth tap].
struct PackWeights {
  const float* weight;
  __m256* packed;
  FilterLayout layout;

  void operator()(int64_t vector, int64_t input) const {
    __m256 taps[kTaps] = {};
    for (int lane = 0; lane < std::min<int64_t>(kLanes, layout.outputs - vector * kLanes); ++lane) {
      for (int tap = 0; tap < kTaps; ++tap)
        taps[tap][lane] = weight[layout.offset(vector * kLanes + lane, input, tap)];
    }
    for (int kd = 0; kd < 3; ++kd) {
      transform_tile<FilterTransform>(
          [&](int y, int x) { return taps[9 * kd + 3 * y + x]; },
          [&](int y, int x, __m256 value) {
            packed[((vector * kPoints + y * kSide + x) * layout.inputs + input) * 3 + kd] = value;
          });
    }
  }
};

template <int Depth>
struct Forward {
  using Input = Transformed<Depth + 2>;

  std::array<Activations, 2> inputs;  // the second may have no channels
  const __m256* weights;
  const float* bias;
  float* output;
  Extent extent;
  int64_t outputs;
  float slope;

  int64_t input_vectors() const {
    return vectors_of(inputs[0].channels) + vectors_of(inputs[1].channels);
  }

  void operator()(Brick brick, Input* scratch) const {
    Input* next = scratch;
    for (const Activations input : inputs) {
      for (int64_t channel = 0; channel < input.channels; channel += kLanes) {
        transform_brick<InputTransform>(
            input, extent, {brick.n, brick.z - 1, brick.y - 1, brick.x - 1}, channel, *next++);
      }
    }
    const __m256* weight = weights;
    for (int64_t channel = 0; channel < outputs; channel += kLanes) {
      Transformed<Depth> sums;
      for (int point = 0; point < kPoints; ++point)
        weight = multiply(scratch, point, weight, sums.at[point]);
      store(sums, brick, channel);
    }
  }

  /// Returns the weights of the next point.
  [[gnu::noinline]] const __m256* multiply(const Input* block, int point, const __m256* weight,
                                           __m256* to) const {
    __m256 sums[Depth];
#pragma GCC unroll 12
    for (__m256& sum : sums) sum = _mm256_setzero_ps();
    for (const Activations input : inputs) {
      for (int64_t left = input.channels; left > 0; left -= kLanes, ++block) {
        const auto* column = reinterpret_cast<const float*>(block->at[point]);
        for (const float* end = column + std::min<int64_t>(kLanes, left); column != end;
             ++column, weight += 3) {
          const __m256 taps[3] = {weight[0], weight[1], weight[2]};
#pragma GCC unroll 14
          for (int z = 0; z < Depth + 2; ++z) {
            const __m256 value = _mm256_set1_ps(column[int64_t{z} * kLanes]);
#pragma GCC unroll 3
            for (int kd = 0; kd < 3; ++kd) {
              if (z >= kd && z - kd < Depth) multiply_add(sums[z - kd], value, taps[kd]);
            }
          }
        }
      }
    }
#pragma GCC unroll 12
    for (int z = 0; z < Depth; ++z) to[z] = sums[z];
    return weight;
  }

  [[gnu::flatten]] void store(const Transformed<Depth>& sums, Brick brick, int64_t channel) const {
    const int64_t lanes = outputs - channel;
    const __m256 offset = bias == nullptr ? _mm256_setzero_ps()
                                          : _mm256_maskload_ps(bias + channel, first_lanes(lanes));
    const int64_t step = outputs;
    const int64_t row = extent.w * step;
    const int64_t rows = extent.h - brick.y;
    const int64_t columns = extent.w - brick.x;
    const float leak = slope;
    for (int z = 0; z < std::min<int64_t>(Depth, extent.d - brick.z); ++z) {
      float* corner =
          output + extent.offset(brick.n, brick.z + z, brick.y, brick.x) * step + channel;
      for (int y = 0; y < kTile; ++y) {
        const float* next = corner + y * row + kTile * step + (kTile - 1) * channel;
        _mm_prefetch(next, _MM_HINT_T1);
        _mm_prefetch(next + 2 * kLanes, _MM_HINT_T1);
      }
      const auto load = [&](int y, int x) { return sums.at[y * kSide + x][z]; };
      if (rows >= kTile && columns >= kTile && lanes >= kLanes) {
        transform_tile<OutputTransform>(load, [&](int y, int x, __m256 value) {
          _mm256_storeu_ps(corner + y * row + x * step, leaky_relu(value + offset, leak));
        });
        continue;
      }
      transform_tile<OutputTransform>(load, [&](int y, int x, __m256 value) {
        if (y < rows && x < columns)
          store_lanes(corner + y * row + x * step, leaky_relu(value + offset, leak), lanes);
      });
    }
  }
};

class WinogradConvolution final : public Convolution {
 public:
  explicit WinogradConvolution(const ConvolutionProblem& problem) : Convolution(problem) {}

 private:
  std::vector<Tensor> pack(const Filter& filter) const override {
    const int64_t vectors = vectors_of(filter.layout.outputs);
    const Tensor packed =
        Tensor::empty({vectors, kPoints, filter.layout.inputs, 3, kLanes}, DType::f32);
    for_each({"pack_avx2_weights", packed.bytes() * 5 / 4}, Device::cpu(),
             {vectors, filter.layout.inputs},
             PackWeights{filter.weight.data<float>(), static_cast<__m256*>(packed.raw()),
                         filter.layout});
    return {packed};
  }

  void run(const Packed& packed, const std::vector<Tensor>& inputs,
           const Tensor& output) const override {
    const ConvolutionProblem& p = problem();
    with_brick_depth(p.extent.d, [&]<int Depth>(std::integral_constant<int, Depth> /*depth*/) {
      using Input = typename Forward<Depth>::Input;
      const Forward<Depth> forward{{{{inputs.front().data<float>(), p.inputs[0]},
                                     {inputs.back().data<float>(), p.all_inputs() - p.inputs[0]}}},
                                   static_cast<const __m256*>(packed.filters[0].raw()),
                                   packed.bias.data<float>(),
                                   output.data<float>(),
                                   p.extent,
                                   p.outputs,
                                   p.slope};
      const Bricks<Depth> bricks(p.batch, p.extent);
      const int threads = cpu_threads();
      // The spare block keeps a core's prefetcher out of the next thread's.
      const int64_t blocks = forward.input_vectors() + 1;
      const Tensor scratch = Tensor::empty({threads, blocks, sizeof(Input)}, DType::u8);
      const int64_t piece = ceil_div(bricks.count(), int64_t{8} * threads);
      launch(p.kernel_info("avx2", p.all_inputs()), p.device,
             [=, memory = static_cast<Input*>(scratch.raw())] {
#pragma omp parallel for num_threads(threads) schedule(dynamic, piece)
               for (int64_t number = 0; number < bricks.count(); ++number)
                 forward(bricks[number], memory + omp_get_thread_num() * blocks);
             });
    });
  }
};

}  // namespace
}  // namespace avx2

// One input channel would leave the transforms' lanes idle.
bool avx2_supports(const ConvolutionProblem& problem) {
  return !problem.device.is_cuda() && problem.dtype == DType::f32 && problem.all_inputs() > 1 &&
         (problem.mode == ConvMode::stride1 || avx2::suits_strided(problem));
}

// With AVX-512, oneDNN's vectors are twice as wide, if a layer has the outputs to fill them.
bool avx2_wins(const ConvolutionProblem& problem) {
  return !DTUNET_HAS_ONEDNN || problem.outputs <= avx2::kLanes ||
         !__builtin_cpu_supports("avx512f");
}

std::unique_ptr<Convolution> make_avx2(const ConvolutionProblem& problem) {
  if (problem.mode != ConvMode::stride1) return avx2::make_strided(problem);
  return std::make_unique<avx2::WinogradConvolution>(problem);
}

}  // namespace dtunet::kernels
#endif
