#include "kernels/conv/gradients.hpp"

#include <numeric>

#include <gmock/gmock.h>

#include "kernels/conv/filter.hpp"
#include "kernels/runtime/capture.hpp"
#include "tests/kernels/conv/example.hpp"
#include "tests/support/numbers.hpp"
#include "tests/support/support.hpp"

namespace dtunet::kernels {
namespace {

using test::GradientExample;
using test::relative_error;

double dot(const Tensor& a, const Tensor& b) {
  const std::vector<double> values = test::values_of(a);
  return std::inner_product(values.begin(), values.end(), test::values_of(b).begin(), 0.0);
}

// A convolution is linear in its inputs and in its weight, so <y, dy> = <x, dx> = <w, dw>.
TEST(ConvolutionGradients, ThePlainOnesAreTheAdjoints) {
  for (const ConvMode mode : {ConvMode::stride1, ConvMode::transposed, ConvMode::stride2}) {
    for (const int64_t outputs : {3, 8}) {
      const GradientExample example({mode, {8, 3}, outputs}, 2, {4, 2, 6}, DType::f64);
      const double product =
          dot(conv3d(example.problem, example.inputs, example.weight, {}), example.output_gradient);
      EXPECT_NEAR(dot(example.inputs[0], example.of_input(0, Engine::plain)) +
                      dot(example.inputs[1], example.of_input(1, Engine::plain)),
                  product, 1e-11);
      EXPECT_NEAR(dot(example.weight, example.of_weight(Engine::plain)), product, 1e-11);
    }
  }
}

TEST(ConvolutionGradients, ErrorsNameTheCause) {
  GradientExample example({ConvMode::stride2, {4}, 4}, 1, {2, 3, 2}, DType::f32);
  const auto error_of_input = [&](size_t index) {
    return test::error_of([&] { example.of_input(index); });
  };
  EXPECT_THAT(error_of_input(0), testing::HasSubstr("even sizes"));
  EXPECT_THAT(error_of_input(1), testing::HasSubstr("no input number 1"));
  example.output_gradient = example.inputs[0];
  EXPECT_THAT(test::error_of([&] { example.of_weight(); }), testing::HasSubstr("[1, 2, 3, 2, 4]"));
  example.problem.slope = 0.5;
  EXPECT_THAT(error_of_input(0), testing::HasSubstr("slope is 0.5"));
}

void expect_all_engines_agree(const GradientExample& example) {
  const ConvolutionProblem& p = example.problem;
  const GradientExample exact = example.in_f64();
  const auto expect_close = [&](const Tensor& got, const Tensor& want, Engine engine,
                                const char* pass) {
    EXPECT_LT(relative_error(got, want), test::rounding_of(p.dtype))
        << pass << " of " << p.kernel_info(name_of(engine), p.all_inputs()).name << ' '
        << name_of(p.dtype);
  };
  const Tensor of_weight = exact.of_weight();
  for (const Engine engine : all_engines()) {
    if (!supports_weight_gradient(engine, p, 0)) continue;
    expect_close(example.of_weight(engine), of_weight, engine, "weight gradient");
  }
  if (p.mode == ConvMode::stride2) return;  // odd sizes have no input gradient
  for (size_t i = 0; i < p.inputs.size(); ++i) {
    const Tensor of_input = exact.of_input(i);
    for (const Engine engine : all_engines()) {
      if (!supports(engine, p.adjoint(i))) continue;
      expect_close(example.of_input(i, engine), of_input, engine, "input gradient");
    }
  }
}

class GradientEngines : public test::OnEachDevice {};

TEST_P(GradientEngines, AllAgreeWithThePlainOneOnRaggedSizes) {
  for (const test::LayerCase& layer : test::layer_cases()) {
    for (const auto& [batch, extent] : test::sizes_for(layer)) {
      for (const DType dtype : {DType::f32, DType::bf16}) {
        expect_all_engines_agree({layer, batch, extent, dtype, device()});
      }
    }
  }
}

TEST_P(GradientEngines, ARecordingPacksTheWeightsAtEveryReplay) {
  for (const ConvMode mode : {ConvMode::stride1, ConvMode::transposed}) {
    for (const DType dtype : {DType::f32, DType::bf16}) {
      const GradientExample example({mode, {16, 8}, 16}, 2, {3, 4, 8}, dtype, device());
      const ConvolutionProblem& p = example.problem;
      const Tensor into = test::noise(p.weight_shape(), DType::f32, device());
      const auto step = [&] {
        const Tensor output = conv3d(p, example.inputs, example.weight, example.bias);
        weight_gradient(p, example.inputs, output, into);
        return input_gradient(p, 1, output, example.weight);
      };
      Capture capture(device(), step);
      for (int replay = 0; replay < 3; ++replay) {
        example.weight.copy_from(test::noise(p.weight_shape(), DType::f32));
        const Tensor of_input = capture.replay().clone();
        const Tensor of_weight = into.clone();
        EXPECT_EQ(relative_error(of_input, step()), 0);
        EXPECT_EQ(relative_error(of_weight, into), 0);
      }
    }
  }
}

DTUNET_ON_EACH_DEVICE(GradientEngines);

// Enough voxels for several strips, for shares that end within one, and for a sum of many shares.
TEST(ConvolutionGradients, OurKernelsGiveTheSameBitsOnAnyNumberOfThreads) {
  const int threads = cpu_threads();
  for (const test::LayerCase& layer : {test::LayerCase{ConvMode::stride1, {8}, 8},
                                       {ConvMode::transposed, {8}, 8},
                                       {ConvMode::transposed, {16}, 4},
                                       {ConvMode::stride1, {8}, 1}}) {
    for (const Engine engine : {Engine::plain, Engine::one_channel, Engine::avx512, Engine::avx2}) {
      const DType dtype = engine == Engine::avx2 ? DType::f32 : DType::bf16;
      const GradientExample example(layer, 2, {13, 19, 24}, dtype);
      if (!supports_weight_gradient(engine, example.problem, 0)) continue;
      set_cpu_threads(3);
      const Tensor on_three = example.of_weight(engine);
      set_cpu_threads(1);
      EXPECT_EQ(relative_error(example.of_weight(engine), on_three), 0) << name_of(engine);
      EXPECT_LT(relative_error(on_three, example.in_f64().of_weight()), test::rounding_of(dtype))
          << name_of(engine);
    }
  }
  set_cpu_threads(threads);
}

TEST(ConvolutionGradients, HundredsOfSharesAreAllAdded) {
  constexpr int64_t kCount = 300;
  const Tensor shares = test::noise({kCount, 1, kTaps, 1}, DType::f32);
  const std::vector<double> values = test::values_of(shares);
  std::vector<double> sums(kTaps);
  for (size_t i = 0; i < values.size(); ++i) sums[i % kTaps] += values[i];
  const Tensor into = Tensor::empty({1, 1, 3, 3, 3}, DType::f32);
  add_shares(shares, Filter::of(into, ConvMode::stride1));
  EXPECT_LT(relative_error(test::values_of(into), sums), test::rounding_of(DType::f32));
}

class FullSizeGradientsOnGpu : public test::OnGpu {};

// Several bricks a block and thousands of shares, which small volumes never reach.
TEST_F(FullSizeGradientsOnGpu, TheChosenEngineAgreesWithThePlainOneAndWithItself) {
  for (const test::LayerCase& layer : test::layer_cases()) {
    const GradientExample example(layer, 2, {22, 70, 40}, DType::bf16, device());
    SCOPED_TRACE(example.problem.kernel_info("best", example.problem.all_inputs()).name);
    const Tensor of_weight = example.of_weight();
    const double rounding = test::rounding_of(DType::bf16);
    EXPECT_LT(relative_error(of_weight, example.of_weight(Engine::plain)), rounding);
    EXPECT_EQ(relative_error(example.of_weight(), of_weight), 0);
    EXPECT_LT(relative_error(example.of_input(0), example.of_input(0, Engine::plain)), rounding);
  }
}

}  // namespace
}  // namespace dtunet::kernels
