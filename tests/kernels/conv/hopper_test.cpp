// The Hopper kernels' own source, with their planning and packing, run on a simulated
// multiprocessor.

#include <cstring>

#include "kernels/conv/hopper/fprop.cuh"
#include "kernels/conv/hopper/wgrad.cuh"
#include "kernels/conv/hopper/wide.cuh"
#include "tests/kernels/conv/example.hpp"
#include "tests/kernels/conv/hopper_simulator.hpp"
#include "tests/support/numbers.hpp"
#include "tests/support/support.hpp"

namespace dtunet::kernels::hopper {
namespace {

using test::SimulatedThread;

/// Full of NaN, and followed by a guard that catches a store past its end.
class Guarded {
 public:
  Guarded(Shape shape, DType dtype) : size_(shape[0]++), all_(Tensor::empty(shape, dtype)) {
    std::memset(all_.raw(), 0xff, all_.bytes());
  }

  Tensor tensor() const { return all_.slice(0, size_); }
  bool intact() const {
    return std::ranges::all_of(test::values_of(all_.slice(size_, size_ + 1)),
                               [](double value) { return std::isnan(value); });
  }

 private:
  int64_t size_;
  Tensor all_;
};

/// A measured layer has no bias.
void expect_exact(const Plan& plan, bool measured = false) {
  const ConvolutionProblem& problem = plan.problem;
  test::ConvolutionExample example(problem);
  Tensor moments;
  if (measured) {
    example.bias = {};
    ASSERT_TRUE(plan.can_measure(example.bias));
    moments = Tensor::empty(plan.moments_shape(), DType::f32);
    std::ranges::fill(moments.span<float>(), NAN);
  }
  const auto tiled = [&](size_t i) { return example.inputs[i].reshape(tiled_shape(problem, i)); };
  const Tensor packed = plan.pack(Filter::of(example.weight, problem.mode));

  const Guarded guarded(problem.output_shape(), DType::bf16);
  const Tensor output = guarded.tensor();

  for (const Pass& pass : plan.passes(packed, example.bias, output, moments)) {
    const int shared_bytes = plan.tiling.shared_bytes(pass.chunks);
    ASSERT_LE(shared_bytes, kMostSharedBytes);
    with_constants(plan.tiling, problem.mode, pass.moments != nullptr,
                   [&]<int Chunk, int Slice, ConvMode Mode, bool Measured>() {
                     test::simulate(
                         {plan.blocks, plan.slices, kThreads, shared_bytes, tiled(0),
                          tiled(problem.inputs.size() - 1), plan.tiling.box(), plan.tiling.box()},
                         [&](SimulatedThread& thread) {
                           Fprop<SimulatedThread, Chunk, Slice, Mode, Measured>(thread, pass)();
                         });
                   });
  }
  SCOPED_TRACE(problem.kernel_info("hopper", problem.all_inputs()).name);
  EXPECT_LT(test::relative_error(output, example.exact()), test::rounding_of(DType::bf16));
  if (measured) {
    EXPECT_LT(test::error_of_moments(moments, output), test::rounding_of(DType::f32));
  }
  EXPECT_TRUE(guarded.intact());
}

TEST(SimulatedHopper, ComputesEveryLayer) {
  int simulated = 0;
  for (const test::LayerCase& layer : test::layer_cases()) {
    const ConvolutionProblem problem = test::problem_of(layer, 1, {3, 11, 13}, DType::bf16);
    if (!Plan::fits(problem)) continue;
    expect_exact(Plan(problem, 1));
    ++simulated;
  }
  EXPECT_GE(simulated, 20);
}

TEST(SimulatedHopper, SharesRaggedColumnsAndRunsAmongBlocks) {
  for (const ConvMode mode : {ConvMode::stride1, ConvMode::transposed}) {
    Plan plan(test::problem_of({mode, {16}, 16}, 2, {5, 18, 35}, DType::bf16), 132);
    expect_exact(plan);
    plan.run = 2;
    plan.blocks = 5;
    expect_exact(plan);
  }
}

TEST(SimulatedHopper, HalvesOddAndEvenSizesInRunsOfAnyLength) {
  for (const auto& [extent, run] : {std::pair{Extent{5, 35, 6}, 3}, {Extent{6, 4, 36}, 4}}) {
    Plan plan(test::problem_of({ConvMode::stride2, {16}, 32}, 2, extent, DType::bf16), 3);
    plan.run = run;
    expect_exact(plan);
  }
  for (const test::LayerCase& layer : {test::LayerCase{ConvMode::stride2, {8}, 16},
                                       {ConvMode::stride2, {24}, 8},
                                       {ConvMode::stride2, {80}, 40}})
    expect_exact(Plan(test::problem_of(layer, 1, {3, 5, 6}, DType::bf16), 1));
}

// With three samples on two blocks, each block misses a sample, and one has two.
TEST(SimulatedHopper, SumsEachSamplesMomentsAsItStores) {
  for (const test::LayerCase& layer : {test::LayerCase{ConvMode::stride1, {8}, 8},
                                       {ConvMode::stride1, {16, 16}, 16},
                                       {ConvMode::stride1, {128}, 24},
                                       {ConvMode::stride2, {16}, 40}}) {
    ConvolutionProblem problem = test::problem_of(layer, 3, {2, 11, 10}, DType::bf16);
    problem.slope = 1;
    Plan plan(problem, 1);
    plan.blocks = 2;
    expect_exact(plan, true);
  }
}

/// The number of multiprocessors is chosen so that the plan takes `slice`.
void expect_exact_wide(const test::ConvolutionExample& example, int multiprocessors, int slice) {
  const ConvolutionProblem& problem = example.problem;
  SCOPED_TRACE(problem.kernel_info("hopper_wide", problem.all_inputs()).name);
  ASSERT_TRUE(WidePlan::fits(problem));
  const WidePlan plan(problem, multiprocessors);
  ASSERT_EQ(plan.tiling.slice, slice);
  ASSERT_LE(plan.tiling.shared_bytes(), kMostSharedBytes);
  const Guarded output(problem.output_shape(), DType::bf16);
  with_constants(plan.tiling, problem.mode, [&]<int Slice, ConvMode Mode>() {
    test::simulate(
        {plan.blocks, plan.slices, kThreads, plan.tiling.shared_bytes(), example.inputs.front(),
         example.inputs.back(), WideTiling::input_box(), WideTiling::input_box(),
         plan.pack(Filter::of(example.weight, Mode)), plan.tiling.weight_box()},
        [&](SimulatedThread& thread) {
          Wide<SimulatedThread, Slice, Mode>(thread, plan, example.bias.data<float>(),
                                             output.tensor().data<BFloat16>())();
        });
  });
  EXPECT_LT(test::relative_error(output.tensor(), example.exact()), test::rounding_of(DType::bf16));
  EXPECT_TRUE(output.intact());
}

test::ConvolutionExample example_of(const test::LayerCase& layer, int64_t batch, Extent extent) {
  return test::ConvolutionExample(test::problem_of(layer, batch, extent, DType::bf16));
}

TEST(SimulatedHopper, ComputesWideLayersInSlicesOfEachWidth) {
  const auto example = example_of({ConvMode::stride1, {40, 24}, 120}, 1, {4, 6, 7});
  expect_exact_wide(example, 1, 128);
  expect_exact_wide(example, 2, 64);
  expect_exact_wide(example, 4, 32);
  expect_exact_wide(example_of({ConvMode::stride1, {8}, 232}, 1, {1, 1, 1}), 2, 128);
  expect_exact_wide(example_of({ConvMode::transposed, {64, 8}, 40}, 1, {3, 6, 5}), 132, 32);
}

// Sixteen bricks on three blocks: each goes round its stages, and one stops early.
TEST(SimulatedHopper, SharesTheRaggedBricksOfAWideLayerAmongBlocks) {
  for (const ConvMode mode : {ConvMode::stride1, ConvMode::transposed}) {
    auto example = example_of({mode, {16}, 24}, 2, {5, 9, 11});
    if (mode == ConvMode::stride1) example.bias = {};
    expect_exact_wide(example, 3, 32);
  }
}

void expect_exact_gradient(const test::GradientExample& example, int multiprocessors) {
  const ConvolutionProblem& problem = example.problem;
  const Tensor into = example.weight.clone();
  for (size_t i = 0; i < problem.inputs.size(); ++i) {
    ASSERT_TRUE(GradientPlan::fits(problem.for_input(i)));
    const GradientPlan plan(problem.for_input(i), multiprocessors);
    const Guarded shares(plan.shares_shape(), DType::f32);
    const Brick brick = plan.brick;
    with_constants(brick, [&]<int Channels, int Stride>() {
      test::simulate({plan.blocks, plan.slices, brick.threads(), brick.shared_bytes(),
                      example.inputs[i].reshape(tiled_shape(problem, i)), example.output_gradient,
                      brick.input_box(), brick.gradient_box()},
                     [&](SimulatedThread& thread) {
                       Wgrad<SimulatedThread, Channels, Stride>(thread, plan,
                                                                shares.tensor().data<float>())();
                     });
    });
    add_shares(shares.tensor(), Filter::of(into, ConvMode::stride1).for_input(problem, i));
    EXPECT_TRUE(shares.intact());
  }
  // Products of bf16 are exact in fp32, and nothing is rounded to bf16 afterwards.
  EXPECT_LT(test::relative_error(into, example.in_f64().of_weight()), test::rounding_of(DType::f32))
      << problem.kernel_info("hopper", problem.all_inputs()).name;
}

TEST(SimulatedHopper, ComputesWeightGradientsInSlicesAndChunks) {
  for (const test::LayerCase& layer : {test::LayerCase{ConvMode::stride1, {64, 8}, 40},
                                       {ConvMode::stride1, {48}, 8},
                                       {ConvMode::stride1, {16, 8}, 8},
                                       {ConvMode::stride2, {24}, 40}}) {
    expect_exact_gradient({layer, 1, {3, 7, 14}, DType::bf16}, 132);
  }
}

// Sixteen bricks on three blocks: each goes round its stages, and one stops early.
TEST(SimulatedHopper, SharesRaggedBricksAmongBlocks) {
  expect_exact_gradient({{ConvMode::stride1, {16}, 32}, 2, {5, 10, 19}, DType::bf16}, 3);
  expect_exact_gradient({{ConvMode::stride1, {16}, 16}, 2, {5, 10, 19}, DType::bf16}, 3);
  expect_exact_gradient({{ConvMode::stride2, {16}, 32}, 2, {6, 19, 38}, DType::bf16}, 3);
}

TEST(HopperPlan, FillsAnH100WithTheBenchmarksLayers) {
  const Plan finest(
      test::problem_of({ConvMode::stride1, {64, 32}, 32}, 16, {64, 64, 64}, DType::bf16), 132);
  EXPECT_EQ(finest.tiling, (Tiling{32, 32}));
  EXPECT_EQ(finest.blocks * finest.slices, 132);
  EXPECT_EQ(finest.run, 64);

  const Plan coarse(test::problem_of({ConvMode::stride1, {64}, 64}, 16, {16, 16, 16}, DType::bf16),
                    132);
  EXPECT_EQ(coarse.blocks * coarse.slices, 128);
  EXPECT_EQ(coarse.run, 4);

  const GradientPlan gradient(
      test::problem_of({ConvMode::stride1, {64}, 32}, 4, {64, 64, 64}, DType::bf16), 132);
  EXPECT_EQ(gradient.blocks * gradient.slices, 128);
}

TEST(HopperPlan, WidensTheSlicesOnlyWhileEveryMultiprocessorHasWork) {
  for (const auto& [outputs, side, slice] :
       {std::array{128, 8, 32}, {256, 8, 64}, {64, 16, 64}, {128, 16, 128}}) {
    const WidePlan plan(
        test::problem_of({ConvMode::stride1, {128}, outputs}, 16, {side, side, side}, DType::bf16),
        132);
    EXPECT_EQ(plan.tiling.slice, slice);
    EXPECT_EQ(plan.blocks * plan.slices, 128);
  }
}

}  // namespace
}  // namespace dtunet::kernels::hopper
