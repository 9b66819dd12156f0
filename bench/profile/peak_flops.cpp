// The roof of arithmetic is the best of several tries: loops of one instruction on registers, which
// no CPU kernel of that instruction can beat, and the vendor's code on a product so large that
// nothing else matters, which reaches tensor cores and AMX.

#include <algorithm>
#include <memory>

#include "bench/profile/best_time.hpp"
#include "bench/profile/roofline.hpp"
#include "kernels/conv/vendor.hpp"
#include "kernels/device/random.hpp"
#include "kernels/runtime/precision.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace dtunet::bench {
namespace {

// Independent sums hide the instruction's latency. They take three quarters of the registers.
template <class Vector>
constexpr int kChains = sizeof(Vector) == 64 ? 24 : 12;
constexpr int64_t kInstructions = 24 << 18;

// Volatile, so that the compiler can neither foresee a loop's result nor drop it.
thread_local volatile float operand = 0.5F;

/// `Vector` is as wide as the caller's instruction set allows.
template <class Vector>
[[gnu::always_inline]] inline void multiply_and_add() {
  const Vector factor = Vector{} + operand;
  Vector sums[kChains<Vector>];
  for (Vector& sum : sums) sum = Vector{} + operand;
  for (int64_t round = 0; round < kInstructions / kChains<Vector>; ++round) {
#pragma GCC unroll 24
    for (Vector& sum : sums) sum = sum * factor + factor;
  }
  for (const Vector& sum : sums) operand = sum[0] / 2;
}

void narrow_loop() { multiply_and_add<float __attribute__((vector_size(32)))>(); }

#ifdef __x86_64__
[[gnu::target("avx512f")]] void wide_loop() {
  multiply_and_add<float __attribute__((vector_size(64)))>();
}

[[gnu::target("avx512f,avx512bf16")]] void bf16_loop() {
  const __m512 values = _mm512_set1_ps(operand);
  const __m512bh pairs = _mm512_cvtne2ps_pbh(values, values);
  using Vector = float __attribute__((vector_size(64)));
  Vector sums[kChains<Vector>];
  for (Vector& sum : sums) sum = _mm512_set1_ps(operand);
  for (int64_t round = 0; round < kInstructions / kChains<Vector>; ++round) {
#pragma GCC unroll 24
    for (Vector& sum : sums) sum = _mm512_dpbf16_ps(sum, pairs, pairs);
  }
  for (const Vector& sum : sums) operand = sum[0] / kInstructions;
}
#endif

double rate_of(void (*loop)(), int products_an_instruction) {
  const auto on_every_thread = [loop] {
#pragma omp parallel
    loop();
    return Tensor();
  };
  const int64_t flops = 2 * kInstructions * products_an_instruction * cpu_threads();
  return static_cast<double>(flops) / best_seconds_of(on_every_thread, Device::cpu(), 20);
}

double rate_of_instructions([[maybe_unused]] DType precision) {
  double best = rate_of(narrow_loop, 8);
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) best = std::max(best, rate_of(wide_loop, 16));
  if (precision == DType::bf16 && kernels::cpu_multiplies_bf16())
    best = std::max(best, rate_of(bf16_loop, 32));
#endif
  return best;
}

/// On a GPU it is a matrix product of 65536 x 13824 by 13824 x 512.
double rate_of_vendor(Device device, DType precision) {
  const int64_t channels = device.is_cuda() ? 512 : 128;
  const kernels::ConvolutionProblem problem{
      .batch = device.is_cuda() ? 1 : cpu_threads(),
      .extent = device.is_cuda() ? kernels::Extent{16, 64, 64} : kernels::Extent{4, 16, 64},
      .inputs = {channels},
      .outputs = channels,
      .dtype = precision,
      .device = device};
  const kernels::Engine vendor = kernels::vendor_engine(device);
  if (!supports(vendor, problem)) return 0;
  const auto convolution = kernels::Convolution::create(problem, vendor);
  convolution->load(kernels::random_uniform(problem.weight_shape(), DType::f32, device, 1, -1, 1),
                    {});
  const Tensor x = kernels::random_uniform(problem.input_shape(0), precision, device, 2, -1, 1);
  const Step step = Step::recorded(device, [&] { return (*convolution)({x}); });

  // A library may skip the taps that fall on padding, so only the others count.
  const auto [d, h, w] = problem.extent;
  const int64_t taps = (3 * d - 2) * (3 * h - 2) * (3 * w - 2);
  return static_cast<double>(2 * problem.batch * taps * channels * channels) /
         best_seconds_of(step.run, device, 5);
}

}  // namespace

double measure_flops(Device device, DType precision) {
  return std::max(rate_of_vendor(device, precision),
                  device.is_cuda() ? 0 : rate_of_instructions(precision));
}

}  // namespace dtunet::bench
