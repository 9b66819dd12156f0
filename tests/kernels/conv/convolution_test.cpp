#include <gmock/gmock.h>

#include "tests/kernels/conv/example.hpp"
#include "tests/support/numbers.hpp"
#include "tests/support/support.hpp"

namespace dtunet::kernels {
namespace {

using test::ConvolutionExample;
using test::relative_error;

/// PyTorch's definition read the other way round: each input voxel scatters to its outputs.
std::vector<double> scattered(const ConvolutionExample& example) {
  const ConvolutionProblem& p = example.problem;
  const bool transposed = p.mode == ConvMode::transposed;
  const Extent out = p.output_extent();
  const std::vector<double> weight = test::values_of(example.weight);
  const std::vector<double> bias = test::values_of(example.bias);
  const auto target = [&](int64_t position, int k) {
    const int64_t reach = position + 1 - k;
    if (p.mode == ConvMode::stride2) return reach % 2 == 0 ? reach / 2 : -1;
    return transposed ? 2 * position - 1 + k : reach;
  };
  std::vector<double> sums(element_count(p.output_shape()));
  for (size_t part = 0; part < p.inputs.size(); ++part) {
    const std::vector<double> x = test::values_of(example.inputs[part]);
    for (int64_t at = 0; at < std::ssize(x); ++at) {
      const int64_t voxel = at / p.inputs[part];
      const int64_t i = at % p.inputs[part] + (part == 0 ? 0 : p.inputs[0]);
      for (int tap = 0; tap < kTaps; ++tap) {
        const int64_t z = target(voxel / p.extent.w / p.extent.h % p.extent.d, tap / 9);
        const int64_t y = target(voxel / p.extent.w % p.extent.h, tap / 3 % 3);
        const int64_t w = target(voxel % p.extent.w, tap % 3);
        for (int64_t o = 0; o < p.outputs && out.contains(z, y, w); ++o) {
          sums[out.offset(voxel / p.extent.voxels(), z, y, w) * p.outputs + o] +=
              x[at] *
              weight[(transposed ? i * p.outputs + o : o * p.all_inputs() + i) * kTaps + tap];
        }
      }
    }
  }
  for (size_t at = 0; at < sums.size(); ++at) {
    sums[at] += bias[at % p.outputs];
    if (sums[at] < 0) sums[at] *= p.slope;
  }
  return sums;
}

TEST(Convolution, ThePlainEngineIsTheDefinition) {
  for (const ConvMode mode : {ConvMode::stride1, ConvMode::transposed, ConvMode::stride2}) {
    for (const int64_t outputs : {3, 8}) {
      const ConvolutionExample example(
          test::problem_of({mode, {2, 3}, outputs}, 2, {3, 4, 5}, DType::f64));
      EXPECT_LT(relative_error(test::values_of(example.exact()), scattered(example)), 1e-13);
    }
  }
}

TEST(Convolution, ErrorsNameTheArgument) {
  ConvolutionExample example(
      test::problem_of({ConvMode::stride1, {4}, 4}, 1, {2, 2, 2}, DType::f32));
  EXPECT_THAT(test::error_of([&] { example.run(Engine::hopper); }), testing::HasSubstr("conv 4>4"));
  example.inputs[0] = test::noise({1, 2, 2, 2, 5}, DType::f32);
  EXPECT_THAT(test::error_of([&] { example.run(Engine::plain); }),
              testing::HasSubstr("[1, 2, 2, 2, 5]"));
}

// Each depth of brick is a kernel of its own, and the ragged sizes below are all shallow.
TEST(Convolution, WinogradAgreesWithThePlainEngineAtEveryDepthOfBrick) {
  for (const int64_t depth : {6, 16, 19, 25, 36}) {
    const test::LayerCase layer{ConvMode::stride1, {12, 4}, 20};
    const ConvolutionExample example(test::problem_of(layer, 1, {depth, 9, 13}, DType::f32));
    if (!supports(Engine::avx2, example.problem)) GTEST_SKIP() << "needs a build with AVX2";
    const double rounding = test::rounding_of(DType::f32);
    EXPECT_LT(relative_error(example.run(Engine::avx2), example.exact()), rounding) << depth;
    const test::GradientExample back(layer, 1, {depth, 9, 13}, DType::f32);
    EXPECT_LT(relative_error(back.of_weight(Engine::avx2), back.in_f64().of_weight()), rounding)
        << depth;
  }
}

class Engines : public test::OnEachDevice {};

TEST_P(Engines, AllAgreeWithThePlainOneOnRaggedSizes) {
  for (const test::LayerCase& layer : test::layer_cases()) {
    for (const auto& [batch, extent] : test::sizes_for(layer)) {
      for (const DType dtype : {DType::f32, DType::bf16}) {
        const ConvolutionExample example(test::problem_of(layer, batch, extent, dtype, device()));
        const Tensor exact = example.exact();
        for (const Engine engine : all_engines()) {
          if (!supports(engine, example.problem) || (engine == Engine::plain && extent.d == 5))
            continue;
          EXPECT_LT(relative_error(example.run(engine), exact), test::rounding_of(dtype))
              << example.problem.kernel_info(name_of(engine), example.problem.all_inputs()).name
              << ' ' << name_of(dtype);
        }
      }
    }
  }
}

TEST_P(Engines, MeasureTheirOutputWithoutChangingIt) {
  for (const test::LayerCase& layer : {test::LayerCase{ConvMode::stride1, {1, 1}, 16},
                                       {ConvMode::stride1, {1}, 4},
                                       {ConvMode::stride1, {8}, 1},
                                       {ConvMode::stride1, {8, 8}, 24},
                                       {ConvMode::stride1, {3}, 5},
                                       {ConvMode::stride2, {8}, 16},
                                       {ConvMode::transposed, {8}, 8}}) {
    ConvolutionExample example(test::problem_of(layer, 2, {3, 13, 24}, DType::bf16, device()));
    example.bias = {};
    example.problem.slope = 1;
    for (const Engine engine : all_engines()) {
      if (!supports(engine, example.problem)) continue;
      SCOPED_TRACE(example.problem.kernel_info(name_of(engine), example.problem.all_inputs()).name);
      Tensor moments;
      const Tensor output = example.run(engine, &moments);
      EXPECT_EQ(relative_error(output, example.run(engine)), 0);
      EXPECT_LT(test::error_of_moments(moments, output), test::rounding_of(DType::f32));
    }
  }
}

DTUNET_ON_EACH_DEVICE(Engines);

class FullSizeLayersOnGpu : public test::OnGpu {};

// Long runs of planes and several items a block, which small volumes never reach.
TEST_F(FullSizeLayersOnGpu, TheChosenEngineAgreesWithThePlainOneAndWithItself) {
  for (const test::LayerCase& layer : test::layer_cases()) {
    ConvolutionExample example(test::problem_of(layer, 5, {37, 70, 40}, DType::bf16, device()));
    const Engine engine = best_engine(example.problem);
    const Tensor result = example.run(engine);
    SCOPED_TRACE(example.problem.kernel_info(name_of(engine), example.problem.all_inputs()).name);
    EXPECT_LT(relative_error(result, example.run(Engine::plain)), test::rounding_of(DType::bf16));
    EXPECT_EQ(relative_error(example.run(engine), result), 0);

    example.bias = {};
    example.problem.slope = 1;
    Tensor moments;
    const Tensor bare = example.run(engine, &moments);
    EXPECT_LT(test::error_of_moments(moments, bare), test::rounding_of(DType::f32));
  }
}

// DTUNet's coarse layers at widths 16 and 32, at the sizes that decide the wide kernel's slices.
TEST_F(FullSizeLayersOnGpu, EveryEngineAgreesWithThePlainOneOnWideLayers) {
  for (const test::LayerCase& layer : {test::LayerCase{ConvMode::stride1, {64}, 64},
                                       {ConvMode::stride1, {128, 128}, 128},
                                       {ConvMode::stride1, {256, 128}, 128},
                                       {ConvMode::stride1, {128}, 256},
                                       {ConvMode::transposed, {128}, 128}}) {
    for (const int64_t side : {6, 8, 12, 16}) {
      const ConvolutionExample example(
          test::problem_of(layer, 16, {side, side, side}, DType::bf16, device()));
      const Tensor plain = example.run(Engine::plain);
      for (const Engine engine : {Engine::hopper_wide, Engine::hopper, Engine::cudnn}) {
        if (!supports(engine, example.problem)) continue;
        SCOPED_TRACE(
            example.problem.kernel_info(name_of(engine), example.problem.all_inputs()).name);
        const Tensor result = example.run(engine);
        EXPECT_LT(relative_error(result, plain), test::rounding_of(DType::bf16));
        EXPECT_EQ(relative_error(example.run(engine), result), 0);
      }
    }
  }
}

}  // namespace
}  // namespace dtunet::kernels
