// Convolution in bf16 on processors with AVX-512 BF16. oneDNN's direct sums already run near the
// instruction's peak there, so the way to be faster is to multiply less: see schemes.hpp.

#include "kernels/conv/engines.hpp"

#ifdef __x86_64__

#include <omp.h>

#include "kernels/conv/avx512/march.hpp"
#include "kernels/runtime/precision.hpp"

namespace dtunet::kernels {
namespace avx512 {
namespace {

// More panels reuse the weights more; fewer keep the ring buffer in the cache. 2 and 8 measure
// slower.
constexpr int64_t kPanelsInStrip = 4;

int64_t blocks_of(int64_t channels) { return ceil_div<int64_t>(channels, kLanes); }

template <class Scheme, int Slice>
struct PackWeights {
  const float* weight;
  BFloat16* packed;
  FilterLayout layout;
  int64_t first_input_channels;
  int64_t blocks;

  /// Packs sixteen outputs of two inputs.
  DTUNET_AVX512 void operator()(int64_t vector, int64_t pair) const {
    const int64_t output = vector * kLanes;
    __m512 even[Scheme::kMatrices];
    __m512 odd[Scheme::kMatrices];
    transform(output, 2 * pair, even);
    transform(output, 2 * pair + 1, odd);
    const int64_t matrix_size = blocks * kLanes * Slice;
    BFloat16* to = packed + output / Slice * Scheme::kMatrices * matrix_size +
                   2 * (pair * Slice + output % Slice);
    for (int matrix = 0; matrix < Scheme::kMatrices; ++matrix)
      _mm512_store_si512(to + matrix * matrix_size, pair_up(even[matrix], odd[matrix]));
  }

  /// `padded` counts input channels as the panels do.
  DTUNET_AVX512 void transform(int64_t output, int64_t padded,
                               __m512 (&matrices)[Scheme::kMatrices]) const {
    const int64_t into_second = padded - blocks_of(first_input_channels) * kLanes;
    const int64_t input = into_second < 0 ? padded : first_input_channels + into_second;
    const bool real = input < (into_second < 0 ? first_input_channels : layout.inputs);
    const int64_t lanes = real ? std::min<int64_t>(kLanes, layout.outputs - output) : 0;
    __m512 taps[kTaps];
    if (lanes < kLanes) std::memset(taps, 0, sizeof taps);
    for (int64_t lane = 0; lane < lanes; ++lane) {
      const float* from = weight + layout.offset(output + lane, input, 0);
#pragma GCC unroll 27
      for (int tap = 0; tap < kTaps; ++tap, from += layout.tap_stride)
        reinterpret_cast<float*>(taps + tap)[lane] = *from;
    }
    Scheme::weights(taps, matrices);
  }
};

template <class Scheme, int Vectors>
class Avx512Convolution final : public Convolution {
 public:
  explicit Avx512Convolution(const ConvolutionProblem& problem) : Convolution(problem) {
    for (size_t input = 0; input < problem.inputs.size(); ++input) {
      blocks_.count += blocks_of(problem.inputs[input]);
      if ((problem.inputs[input] - 1) % kLanes < kLanes / 2)
        blocks_.half_empty[input] = blocks_.count - 1;
    }
  }

 private:
  using Strip = March<Scheme, Vectors>;

  std::vector<Tensor> pack(const Filter& filter) const override {
    const int64_t slices = ceil_div<int64_t>(problem().outputs, Strip::kSlice);
    const Tensor packed = Tensor::empty(
        {slices, Scheme::kMatrices, blocks_.count * kLanes, Strip::kSlice}, DType::bf16);
    const int64_t read = filter.layout.outputs * filter.layout.inputs * kTaps * size_of(DType::f32);
    for_each(
        {"pack_avx512_weights", read + packed.bytes()}, Device::cpu(),
        {slices * Vectors, blocks_.count * kLanes / 2},
        PackWeights<Scheme, Strip::kSlice>{filter.weight.data<float>(), packed.data<BFloat16>(),
                                           filter.layout, problem().inputs[0], blocks_.count});
    return {packed};
  }

  void run(const Packed& packed, const std::vector<Tensor>& inputs,
           const Tensor& output) const override {
    march(work_of(packed, inputs, output));
  }

  Tensor run_and_measure(const Packed& packed, const std::vector<Tensor>& inputs,
                         const Tensor& output) const override {
    Work work = work_of(packed, inputs, output);
    Tensor moments = Tensor::empty(
        {problem().batch, Strip::strips_in(work) * work.extent.d, 2, work.outputs}, DType::f32);
    work.moments = moments.data<float>();
    march(work);
    return moments;
  }

  Work work_of(const Packed& packed, const std::vector<Tensor>& inputs,
               const Tensor& output) const {
    const ConvolutionProblem& p = problem();
    return {{{{inputs.front().data<BFloat16>(), p.inputs[0]},
              {inputs.back().data<BFloat16>(), p.all_inputs() - p.inputs[0]}}},
            packed.filters[0].template data<BFloat16>(),
            packed.bias.template data<float>(),
            output.data<BFloat16>(),
            nullptr,
            p.extent,
            p.output_extent(),
            p.outputs,
            blocks_,
            std::min(kPanelsInStrip, ceil_div<int64_t>(Strip::tiles_in(p.extent), kRows)),
            p.slope};
  }

  void march(const Work& work) const {
    const ConvolutionProblem& p = problem();
    const int threads = cpu_threads();
    const Tensor scratch = Tensor::empty({threads, Strip::scratch_bytes(work)}, DType::u8);

    // The strips' planes, laid end to end, are cut into equal shares. A cut within a strip makes
    // two threads spread the planes around it, so there are only as many as balance needs.
    const int64_t strips = Strip::strips_in(work);
    const int64_t steps = p.batch * strips * p.extent.d;
    const int64_t shares = threads * std::clamp<int64_t>(2 * p.batch * strips / threads, 1, 8);
    launch(p.kernel_info("avx512", p.all_inputs()), p.device,
           [=, memory = static_cast<std::byte*>(scratch.raw())] {
#pragma omp parallel for num_threads(threads) schedule(dynamic)
             for (int64_t share = 0; share < shares; ++share) {
               std::byte* mine = memory + omp_get_thread_num() * Strip::scratch_bytes(work);
               const int64_t depth = work.extent.d;
               const int64_t stop = steps * (share + 1) / shares;
               for (int64_t step = steps * share / shares; step < stop;
                    step += depth - step % depth) {
                 const int64_t strip = step / depth;
                 Strip(work, mine, strip / strips, strip % strips * work.panels * kRows)(
                     step % depth, std::min(depth, stop - strip * depth));
               }
             }
           });
  }

  Blocks blocks_;
};

template <class Scheme>
std::unique_ptr<Convolution> make(const ConvolutionProblem& problem) {
  if (blocks_of(problem.outputs) % 2 == 0)
    return std::make_unique<Avx512Convolution<Scheme, 2>>(problem);
  return std::make_unique<Avx512Convolution<Scheme, 1>>(problem);
}

}  // namespace
}  // namespace avx512

// One input channel would fill a sixteenth of each block.
bool avx512_gradient_supports(const ConvolutionProblem& problem) {
  return !problem.device.is_cuda() && problem.dtype == DType::bf16 && problem.all_inputs() > 1 &&
         cpu_multiplies_bf16();
}

bool avx512_supports(const ConvolutionProblem& problem) {
  return avx512_gradient_supports(problem) && problem.mode != ConvMode::stride2;
}

// AMX's tiles, which oneDNN uses, outrun any kernel made of vector instructions.
bool avx512_wins(const ConvolutionProblem& /*problem*/) {
  return !DTUNET_HAS_ONEDNN || !cpu_has_amx();
}

std::unique_ptr<Convolution> make_avx512(const ConvolutionProblem& problem) {
  return problem.mode == ConvMode::stride1 ? avx512::make<avx512::Winograd>(problem)
                                           : avx512::make<avx512::Phases>(problem);
}

}  // namespace dtunet::kernels
#endif
