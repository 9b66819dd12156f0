#include <algorithm>
#include <cmath>

#include <gmock/gmock.h>

#include "kernels/nn/attention.hpp"
#include "kernels/nn/batch_norm.hpp"
#include "kernels/nn/elementwise.hpp"
#include "kernels/nn/linear.hpp"
#include "kernels/nn/pool.hpp"
#include "tests/kernels/conv/example.hpp"
#include "tests/support/numbers.hpp"
#include "tests/support/support.hpp"

namespace dtunet::kernels {
namespace {

using test::noise;
using test::relative_error;
using test::rounding_of;
using test::values_of;

class NetworkKernels : public test::OnEachDevice {
 protected:
  /// Calls `check` with activations of every type, with and without whole lanes of channels.
  static void for_each_input(const std::function<void(const Tensor&)>& check) {
    for (const DType dtype : {DType::bf16, DType::f32, DType::f64}) {
      for (const int64_t channels : {3, 16}) {
        SCOPED_TRACE(std::string(name_of(dtype)) + " " + std::to_string(channels));
        check(noise({2, 4, 6, 14, channels}, dtype, device()));
      }
    }
  }
};

TEST_P(NetworkKernels, MaxPoolTakesEachBlocksLargest) {
  for_each_input([](const Tensor& x) {
    const int64_t channels = x.size(-1);
    const std::vector<double> values = values_of(x);
    std::vector<double> want(values.size() / 8, -2);
    for (int64_t i = 0; i < x.count(); ++i) {
      const int64_t v = i / channels;
      double& best =
          want[Extent{2, 3, 7}.offset(v / 84 / 2, v / 14 % 6 / 2, v % 14 / 2) * channels +
               i % channels];
      best = std::max(best, values[i]);
    }
    EXPECT_EQ(values_of(max_pool(x)), want);
  });
}

TEST_P(NetworkKernels, MaxPoolTakesTheFirstOfEqualsAndHidesNoNan) {
  const auto pooled = [](const std::vector<float>& block) {
    return max_pool(Tensor::from(block, {1, 2, 2, 2, 1}, device())).to_vector<float>()[0];
  };
  EXPECT_TRUE(std::signbit(pooled({-1, -0.0F, 0, 0, 0, 0, 0, 0})));
  EXPECT_FALSE(std::signbit(pooled({-1, 0, -0.0F, -0.0F, -1, -1, -1, -0.0F})));
  EXPECT_TRUE(std::isnan(pooled({1, 2, NAN, 4, 5, 6, 7, 8})));
  EXPECT_THAT(test::error_of([] { max_pool(noise({1, 2, 3, 2, 1}, DType::f32)); }),
              testing::HasSubstr("[2, 3, 2]"));
}

TEST_P(NetworkKernels, AttentionsPiecesFollowTheirFormulas) {
  for_each_input([](const Tensor& x) {
    const int64_t channels = x.size(-1);
    const int64_t voxels = Extent::of(x).voxels();
    const DType wide = sum_dtype(x.dtype());
    const Tensor gate = noise({2, 1, channels}, wide, device());
    const Tensor spatial = noise({2, 4, 6, 14, 1}, wide, device());
    const Tensor residual = noise(x.shape(), x.dtype(), device());
    const auto [a, g, s, r] =
        std::array{values_of(x), values_of(gate), values_of(spatial), values_of(residual)};

    std::vector<double> over_space(4 * channels);
    std::vector<double> over_channels(4 * voxels);
    std::vector<double> attended(a.size());
    for (int64_t i = 0; i < x.count(); ++i) {
      const int64_t c = i % channels;
      const int64_t v = i / channels;
      const int64_t n = v / voxels;
      const double gated = a[i] * g[n * channels + c];
      over_space[2 * n * channels + c] += a[i] / static_cast<double>(voxels);
      double& peak = over_space[(2 * n + 1) * channels + c];
      peak = v % voxels == 0 ? a[i] : std::max(peak, a[i]);
      over_channels[2 * v] += gated / static_cast<double>(channels);
      over_channels[2 * v + 1] = c == 0 ? gated : std::max(over_channels[2 * v + 1], gated);
      const double sum = a[i] + gated * s[v];
      attended[i] = r[i] + (sum > 0 ? sum : 0.25 * sum);
    }
    EXPECT_LT(relative_error(values_of(global_pool(x)), over_space), rounding_of(wide));
    EXPECT_LT(relative_error(values_of(channel_pool(x, gate)), over_channels), rounding_of(wide));
    EXPECT_LT(relative_error(values_of(cbam_gate(x, gate, spatial, residual, 0.25F)), attended),
              rounding_of(x.dtype()));
  });
}

TEST_P(NetworkKernels, LinearMultipliesByTheTransposedWeight) {
  const Tensor x = Tensor::from<float>({1, 2, 3, -1, 0, 2}, {2, 3}, device());
  const Tensor weight =
      Tensor::from<float>({1, 0, 0, 1, 1, 1, 0, 10, 0, 0, 0, 100}, {4, 3, 1, 1, 1}, device());
  const std::vector<double> want{1, 6, 20, 300, -1, 1, 0, 200};
  EXPECT_EQ(values_of(linear(x, weight)), want);
  EXPECT_EQ(values_of(linear(convert(x, DType::f64), convert(weight, DType::f64))), want);
}

// On the GPU, so many products go to cuBLAS.
TEST_P(NetworkKernels, ALargeLinearAgreesWithTheCpuInF64) {
  const auto exact = [](const Tensor& t) { return convert(t.to(Device::cpu()), DType::f64); };
  for (const DType dtype : {DType::f32, DType::f64}) {
    const Tensor x = noise({500, 70}, dtype, device());
    const Tensor weight = noise({50, 70, 1, 1, 1}, dtype, device());
    EXPECT_LT(relative_error(linear(x, weight), linear(exact(x), exact(weight))),
              rounding_of(dtype));
  }
}

TEST_P(NetworkKernels, BiasAndActivationApplyInPlace) {
  for_each_input([](const Tensor& x) {
    const Tensor addend = noise(x.shape(), x.dtype(), device());
    const Tensor bias = noise({x.size(-1)}, sum_dtype(x.dtype()), device());
    auto [want, more, beta] = std::array{values_of(x), values_of(addend), values_of(bias)};
    for (size_t i = 0; i < want.size(); ++i) {
      want[i] += more[i] + beta[i % beta.size()];
      if (want[i] < 0) want[i] /= 2;
    }
    add_bias_and_activate(x, addend, bias, 0.5F);
    EXPECT_LT(relative_error(values_of(x), want), rounding_of(x.dtype()));
  });
}

TEST_P(NetworkKernels, BatchNormUsesTheRunningStatistics) {
  const auto one = [](float value) { return Tensor::from<float>({value}, {1}, device()); };
  const Tensor y =
      batch_norm(one(7), {.gamma = one(3), .beta = one(1), .mean = one(5), .variance = one(16)});
  EXPECT_NEAR(y.to_vector<float>()[0], 2.5, 1e-6);
}

TEST_P(NetworkKernels, AFoldedNormEqualsItsPlainTwin) {
  for (const ConvMode mode : {ConvMode::stride1, ConvMode::transposed}) {
    test::ConvolutionExample example({mode, 1, {3, 4, 5}, {3}, 5, 1, DType::f64, device()});
    const auto channels = [] { return noise({5}, DType::f64, device()); };
    const BatchNormState norm{channels(), channels(), channels(), sigmoid(channels())};
    const Tensor want = batch_norm(example.run(Engine::plain).to(device()), norm);
    const WeightAndBias folded =
        fold_batch_norm({example.weight, example.bias}, mode == ConvMode::stride1 ? 0 : 1, norm);
    example.weight = folded.weight;
    example.bias = folded.bias;
    EXPECT_LT(relative_error(example.run(Engine::plain), want), 1e-13);
  }
}

DTUNET_ON_EACH_DEVICE(NetworkKernels);

}  // namespace
}  // namespace dtunet::kernels
