// Launches the weight gradient of correlate.hpp. Shares depend on the problem alone, so the result
// has the same bits on any number of threads.

#include "kernels/conv/engines.hpp"

#ifdef __x86_64__

#include <omp.h>

#include "kernels/conv/avx512/correlate.hpp"

namespace dtunet::kernels {
namespace avx512 {
namespace {

constexpr int64_t kJobsWanted = 32;
constexpr int64_t kLeastStepsInShare = 8;  // which repay clearing and storing its sums

template <class Scheme>
void correlate(const ConvolutionProblem& p, const Tensor& input, const Tensor& output_gradient,
               const Filter& into) {
  using Share = Correlate<Scheme>;
  using Scratch = typename Share::Scratch;
  const Activations x{input.data<BFloat16>(), p.inputs[0], p.extent};
  const Activations dy{output_gradient.data<BFloat16>(), p.outputs, p.output_extent()};
  const int64_t chunks = ceil_div<int64_t>(x.channels, kChannelsInShare);
  const int64_t slices = chunks * ceil_div<int64_t>(dy.channels, kChannelsInShare);
  const int64_t steps = p.batch * Share::strips_in(dy.extent) * dy.extent.d;
  const int64_t count =
      std::clamp<int64_t>(steps / kLeastStepsInShare, 1, ceil_div(kJobsWanted, slices));

  const int threads = cpu_threads();
  const Tensor scratch = Tensor::empty({threads, sizeof(Scratch)}, DType::u8);
  const Tensor shares = Tensor::empty({count, dy.channels, kTaps, x.channels}, DType::f32);
  launch(weight_gradient_info(p, "avx512"), p.device,
         [=, memory = static_cast<Scratch*>(scratch.raw()), sums = shares.data<float>()] {
#pragma omp parallel for num_threads(threads) schedule(dynamic)
           for (int64_t job = 0; job < count * slices; ++job) {
             const int64_t share = job / slices;
             const Share sum(x, dy, job % chunks * kChannelsInShare,
                             job % slices / chunks * kChannelsInShare,
                             memory[omp_get_thread_num()]);
             sum(steps * share / count, steps * (share + 1) / count,
                 sums + share * dy.channels * kTaps * x.channels);
           }
         });
  add_shares(shares, into);
}

}  // namespace
}  // namespace avx512

WeightGradient make_avx512_gradient(const ConvolutionProblem& problem) {
  return std::bind_front(problem.mode == ConvMode::stride1
                             ? avx512::correlate<avx512::WinogradGradient>
                             : avx512::correlate<avx512::HalvingGradient>,
                         problem);
}

}  // namespace dtunet::kernels
#endif
