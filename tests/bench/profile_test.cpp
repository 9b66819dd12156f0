#include "bench/profile/profile.hpp"

#include <set>

#include <gmock/gmock.h>

#include "bench/vendor/layer_shapes.hpp"
#include "bench/vendor/vendor_benchmarks.hpp"
#include "kernels/conv/gradients.hpp"
#include "kernels/conv/vendor.hpp"
#include "kernels/nn/elementwise.hpp"
#include "kernels/nn/losses.hpp"
#include "tests/support/numbers.hpp"
#include "tests/support/support.hpp"

namespace dtunet::bench {
namespace {

using Kind = models::Architecture::Kind;

const Roofline kRoofline{1e9, {{100, 4e6}, {1000, 1e6}}};

// Along 8 voxels, 22 of the 24 taps meet a voxel.
constexpr double kInsideAtStride1 = 22.0 * 22 * 22 / (27 * 512);

TEST(Roofline, AKernelIsHeldToTheSlowerOfItsTwoRoofs) {
  const TimedKernel from_cache({"a: add", 999}, 1e-3, kRoofline);
  EXPECT_DOUBLE_EQ(from_cache.cost.share_of_roof(), 999 / 4e6 / 1e-3);
  EXPECT_EQ(from_cache.bound(), "memory");
  EXPECT_DOUBLE_EQ(TimedKernel({"add", 1000, 1000}, 4e-3, kRoofline).cost.share_of_roof(), 0.25);

  const TimedKernel product({"a: conv 8>8 at 8x8x8 (onednn)", 1000, 9'000'000}, 0.01, kRoofline);
  EXPECT_DOUBLE_EQ(product.cost.share_of_roof(), 0.9 * kInsideAtStride1);
  EXPECT_EQ(product.bound(), "arithmetic");
}

TEST(Roofline, WinogradCountsAllProductsInItsRateAndOnlyItsOwnInItsShare) {
  const auto timed = [](const std::string& name) {
    return TimedKernel({name + " 8>8 at 8x8x8 (avx512)", 10, 18'000'000}, 0.02, kRoofline);
  };
  for (const char* name : {"a: conv", "a backward: weight gradient of conv"}) {
    EXPECT_DOUBLE_EQ(timed(name).cost.flops_per_second(), 0.9e9);
    EXPECT_DOUBLE_EQ(timed(name).cost.share_of_roof(), 0.4 * kInsideAtStride1);
  }
  EXPECT_DOUBLE_EQ(timed("a: deconv").cost.share_of_roof(), 0.9 * 23 * 23 * 23 / (27 * 512));
  EXPECT_DOUBLE_EQ(timed("a: strided conv").cost.share_of_roof(), 0.9 * 11 * 11 * 11 / (27 * 64));
  EXPECT_EQ(timed("a: strided conv").kind(), "strided conv");
  EXPECT_EQ(timed("a backward: strided conv").kind(), "input gradient");
}

kernels::KernelInfo first_launch_of(const std::function<void()>& work) {
  std::vector<kernels::Launch> log;
  const kernels::LaunchScope scope(&log);
  work();
  return log.at(0).info;
}

TEST(DeclaredWork, IsEachOperandOnce) {
  const Tensor x = test::noise({1, 4, 4, 4, 1}, DType::bf16);
  EXPECT_EQ(first_launch_of([&] { kernels::fill(x, 0); }).bytes, 128);
  EXPECT_EQ(first_launch_of([&] { kernels::sigmoid(x); }).bytes, 256);
  EXPECT_EQ(first_launch_of([&] { kernels::sigmoid_backward(x, x); }).bytes, 384);
  const kernels::LossInputs dice{
      kernels::Overlaps{.lumen_dice = 1}, {x}, {Tensor::zeros(x.shape(), DType::u8)}, {}};
  EXPECT_EQ(first_launch_of([&] { kernels::loss(dice, {}); }).bytes, 128 + 64);

  const kernels::ConvolutionProblem problem{
      .extent = {4, 4, 4}, .inputs = {1}, .outputs = 1, .dtype = DType::bf16};
  const kernels::KernelInfo gradient = first_launch_of([&] {
    kernels::weight_gradient(problem, {x}, x, Tensor::zeros(problem.weight_shape(), DType::f32),
                             kernels::Engine::plain);
  });
  EXPECT_EQ(gradient.bytes, 128 + 128 + 27 * 4);
  EXPECT_EQ(gradient.flops, 2 * 27 * 64);
}

TEST(VendorBenchmarks, CoverEveryConvolutionOfBothNetworks) {
  // Unfused, a convolution of two inputs is one launch on every engine.
  const kernels::SwitchScope scope({.fusion = false});
  for (const Kind kind : {Kind::dtunet, Kind::cascade}) {
    const Workload workload{{kind, 8}, {1, 8, 16, 24, 1}, DType::f32, Device::cpu()};
    const Step step = training_step(workload);
    std::set<std::string> run;
    for (const kernels::Launch& launch : step.launches) {
      const auto name = kernels::NameParts::of(launch.info.name);
      if (name.pass == kernels::Pass::forward && name.kernel.find('>') != std::string::npos)
        run.insert(name.kernel);
    }
    std::set<std::string> listed;
    for (const kernels::ConvolutionProblem& p : convolutions_of(workload))
      listed.insert(kernels::NameParts::of(p.kernel_info("", p.all_inputs()).name).kernel);
    EXPECT_EQ(listed, run);
  }
}

class Benchmarks : public test::OnEachDevice {};

TEST_P(Benchmarks, OursAndTheVendorsComputeTheSame) {
  const bool has_vendor = supports(kernels::vendor_engine(device()), {.device = device()});
  for (const Kind kind : {Kind::dtunet, Kind::cascade}) {
    for (const VendorBenchmark& versus :
         vendor_benchmarks_of({{kind, 4}, {2, 8, 16, 16, 1}, DType::f32, device()})) {
      const Outcome outcome = hold(versus, device());
      EXPECT_EQ(outcome.vendor_seconds > 0, has_vendor) << versus.name << outcome.remark;
    }
  }
}

TEST_P(Benchmarks, RefuseToCompareDifferentResults) {
  const Tensor x = test::noise({64}, DType::f32, device());
  const VendorBenchmark unfair{"unfair", [&](Side side) {
                                 return Step::recorded(device(), [=] {
                                   return kernels::leaky_relu(x, side == Side::ours ? 0 : 0.2F);
                                 });
                               }};
  EXPECT_THAT(test::error_of([&] { hold(unfair, device()); }), testing::HasSubstr("differs"));
}

TEST_P(Benchmarks, AProfileTimesEveryKernelOfAStep) {
  const Workload workload{{Kind::unet, 4}, {1, 8, 8, 16, 1}, DType::f32, device()};
  const Profile profile = Profile::measure({workload, true, {.graphs = false}, 1}, kRoofline);
  EXPECT_TRUE(kernels::switches().graphs);
  EXPECT_EQ(profile.kernels.size(), training_step(workload).launches.size());
  for (const TimedKernel& kernel : profile.kernels) {
    EXPECT_GT(kernel.cost.seconds, 0) << kernel.name.kernel;
    EXPECT_GT(kernel.cost.least_seconds, 0) << kernel.name.kernel;
    EXPECT_NE(kernel.name.layer, "") << kernel.name.kernel;
  }
  EXPECT_EQ(profile.kernels.back().name.layer, "optimiser");
}

DTUNET_ON_EACH_DEVICE(Benchmarks);

}  // namespace
}  // namespace dtunet::bench
