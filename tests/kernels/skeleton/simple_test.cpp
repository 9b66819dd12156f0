#include <cmath>
#include <numeric>

#include <gmock/gmock.h>

#include "autograd/arithmetic.hpp"
#include "autograd/simple_skeleton.hpp"
#include "io/safetensors.hpp"
#include "kernels/device/random.hpp"
#include "kernels/runtime/capture.hpp"
#include "tests/kernels/skeleton/simple_twin.hpp"
#include "tests/support/numbers.hpp"
#include "tests/support/support.hpp"

namespace dtunet::kernels {
namespace {

using autograd::Variable;
using test::Mask;
using testing::HasSubstr;

constexpr SimpleTest kTests[] = {SimpleTest::boolean, SimpleTest::euler};

template <class T>
Tensor batch_of(const std::vector<Mask>& masks, Device device) {
  std::vector<T> values;
  for (const Mask& mask : masks)
    values.insert(values.end(), mask.voxels.begin(), mask.voxels.end());
  const Extent size = masks[0].extent;
  return Tensor::from(values, {std::ssize(masks), size.d, size.h, size.w, 1}, device);
}

Mask only_sample(const Tensor& batch) { return Mask::of(batch.reshape(Extent::of(batch).shape())); }

Tensor uniform(const Shape& shape, Device device, uint64_t key = 1) {
  return random_uniform(shape, DType::f32, device, key, 0, 1);
}

Tensor keys(const std::vector<int64_t>& values, Device device) {
  return Tensor::from(values, {std::ssize(values)}, device);
}

struct Outcome {
  Tensor skeleton;
  Tensor gradient;  // of the sum, or of the weighted sum

  Outcome(const Tensor& probability, SimpleTest test, int iterations, const Tensor& noise_keys = {},
          const Tensor& weights = {}) {
    const Variable input = Variable::parameter(probability);
    const Variable output = autograd::simple_skeleton(input, test, iterations, noise_keys);
    autograd::backward(autograd::sum_to(weights.defined() ? output * weights : output));
    skeleton = output.value();
    gradient = input.take_grad();
  }

  bool operator==(const Outcome& other) const {
    return skeleton.to_vector<float>() == other.skeleton.to_vector<float>() &&
           gradient.to_vector<float>() == other.gradient.to_vector<float>();
  }
};

class SimpleSkeletons : public test::OnEachDevice {};

// The fixture holds what the code of Menten et al. gives for two random masks, [2, 1, D, H, W].
TEST_P(SimpleSkeletons, MatchThePublishedCode) {
  const auto published =
      io::read_safetensors(test::fixture("simple_point5.values.safetensors")).tensors;
  const auto values = [&](const std::string& name) {
    return published.at(name).to_vector<float>();
  };
  const Tensor input = published.at("input").reshape({2, 32, 36, 40, 1}).to(device());

  const Outcome boolean(input, SimpleTest::boolean, 5);
  EXPECT_EQ(boolean.skeleton.to_vector<float>(), values("boolean/skeleton"));
  EXPECT_EQ(boolean.gradient.to_vector<float>(), values("boolean/grad_of_sum"));

  const Outcome euler(input, SimpleTest::euler, 5);
  EXPECT_EQ(euler.skeleton.to_vector<float>(), values("euler/skeleton"));
  // The rest are where rounding lets the published gradient leak through the test itself.
  const std::vector<float> gradient = euler.gradient.to_vector<float>();
  const int equal =
      std::inner_product(gradient.begin(), gradient.end(), values("euler/grad_of_sum").begin(), 0,
                         std::plus(), std::equal_to());
  EXPECT_GT(equal, 0.95 * input.count());
}

TEST_P(SimpleSkeletons, MatchThePlainTwinAtOddSizes) {
  unsigned seed = 0;
  for (const Extent size :
       {Extent{1, 1, 1}, {1, 6, 33}, {5, 1, 32}, {6, 7, 1}, {3, 3, 64}, {2, 3, 97}, {7, 5, 9}}) {
    const std::vector<Mask> masks{Mask::random(size, 0.8, ++seed), Mask::random(size, 0.45, ++seed),
                                  Mask::random(size, 0.15, ++seed)};
    const int iterations = 1 + static_cast<int>(seed / 3 % 3);
    for (const SimpleTest test : kTests) {
      std::vector<Mask> skeletons;
      std::vector<float> gradient;
      for (const Mask& mask : masks) {
        const test::PlainSkeleton plain = test::plain_simple_skeleton(mask, test, iterations);
        skeletons.push_back(plain.skeleton);
        gradient.insert(gradient.end(), plain.gradient.begin(), plain.gradient.end());
      }
      SCOPED_TRACE(to_string(size.shape()));
      const Tensor input = batch_of<float>(masks, device());
      const std::vector<float> want = batch_of<float>(skeletons, device()).to_vector<float>();
      const Outcome got(input, test, iterations);
      EXPECT_EQ(got.skeleton.to_vector<float>(), want);
      EXPECT_EQ(got.gradient.to_vector<float>(), gradient);
      EXPECT_EQ(autograd::simple_skeleton(input, test, iterations).value().to_vector<float>(),
                want);
      EXPECT_EQ(simple_skeleton_of_mask(batch_of<uint8_t>(masks, device()), test, iterations)
                    .to_vector<uint8_t>(),
                batch_of<uint8_t>(skeletons, device()).to_vector<uint8_t>());
    }
  }
}

TEST_P(SimpleSkeletons, BooleanKeepsTheTopologyAndEulerOnlyItsCharacteristic) {
  const auto characteristic = [](test::Betti b) { return b[0] - b[1] + b[2]; };
  bool euler_changed_topology = false;
  for (const double density : {0.1, 0.3, 0.6, 0.9}) {
    const Mask mask = Mask::random({13, 14, 37}, density, 7);
    const auto betti_after = [&](SimpleTest test) {
      const Mask skeleton =
          only_sample(final_simple_skeleton(batch_of<uint8_t>({mask}, device()), test));
      EXPECT_LT(skeleton.count(), mask.count());
      return test::betti(skeleton);
    };
    const test::Betti before = test::betti(mask);
    const test::Betti euler = betti_after(SimpleTest::euler);
    EXPECT_EQ(betti_after(SimpleTest::boolean), before);
    EXPECT_EQ(characteristic(euler), characteristic(before));
    euler_changed_topology |= euler != before;
  }
  EXPECT_TRUE(euler_changed_topology);
}

TEST_P(SimpleSkeletons, TheFinalOneIsWhereIterationsEnd) {
  Mask block = Mask::solid({29, 30, 45});
  std::ranges::fill(block.voxels, 255);
  const Tensor mask = batch_of<uint8_t>({block}, device());
  for (const SimpleTest test : kTests) {
    const Mask skeleton = only_sample(final_simple_skeleton(mask, test));
    EXPECT_EQ(skeleton, only_sample(simple_skeleton_of_mask(mask, test, 40)));
    EXPECT_GT(skeleton.count(), 0);
    EXPECT_LT(skeleton.count(), only_sample(simple_skeleton_of_mask(mask, test, 5)).count());
  }
}

TEST_P(SimpleSkeletons, GradientsHalvedHundredsOfTimesStayAtNothing) {
  const Tensor line =
      batch_of<float>({Mask::solid({1, 1, 4}).placed({0, 0, 0}, {1, 2, 8})}, device());
  EXPECT_THAT(Outcome(line, SimpleTest::boolean, 257).gradient.to_vector<float>(),
              testing::ElementsAre(0, 0, 0, 0, 1, 1, 1, 1, 0, 0, 0, 0, 1, 1, 1, 1));
}

// A voxel alone in its sample is an end point, so the skeleton shows the binarisation as it is.
TEST_P(SimpleSkeletons, NoiseIsLogisticAndTheGradientIsThatOfTheRelaxation) {
  constexpr int64_t kCount = 20'000;
  std::vector<int64_t> numbers(kCount);
  std::iota(numbers.begin(), numbers.end(), 0);
  const Tensor noise_keys = keys(numbers, device());
  const auto at = [&](float p) {
    return Outcome(Tensor::from(std::vector<float>(kCount, p), {kCount, 1, 1, 1, 1}, device()),
                   SimpleTest::boolean, 1, noise_keys);
  };
  const auto mean = [](const Tensor& tensor) {
    const std::vector<double> values = test::values_of(tensor);
    return std::accumulate(values.begin(), values.end(), 0.0) / kCount;
  };
  for (const float p : {0.F, 0.1F, 0.3F, 0.5F, 0.6F, 0.8F, 1.F}) {
    const double share = 1 / (1 + std::pow((1 - p) / p, 1 / 0.33));
    EXPECT_NEAR(mean(at(p).skeleton), share, 4 * std::sqrt(share * (1 - share) / kCount)) << p;
  }

  // At p = 0 the slope of sigmoid(logit p + noise) is exp(noise), which gives each voxel's noise.
  const std::vector<double> gains = test::values_of(at(0).gradient);
  const auto relaxed = [](double p, double gain) {
    return 1 / (1 + std::exp(-std::log(p / (1 - p)) - std::log(gain)));
  };
  std::vector<double> skeleton;
  std::vector<double> gradient;
  for (const double gain : gains) {
    skeleton.push_back(relaxed(0.375, gain) > 0.5);
    const double slope = (relaxed(0.375 + 1e-6, gain) - relaxed(0.375 - 1e-6, gain)) / 2e-6;
    gradient.push_back(skeleton.back() == 1 ? slope / 2 : slope);
  }
  const Outcome got = at(0.375F);
  EXPECT_EQ(test::values_of(got.skeleton), skeleton);
  EXPECT_LT(test::relative_error(test::values_of(got.gradient), gradient), 1e-6);
}

TEST_P(SimpleSkeletons, NoiseFollowsTheKeyAndNotThePlaceInTheBatch) {
  const Shape shape{3, 5, 6, 35, 1};
  const Tensor halves =
      Tensor::from(std::vector<float>(element_count(shape), 0.5), shape, device());
  const Outcome batch(halves, SimpleTest::euler, 1, keys({4, 9, 4}, device()));
  const auto sample = [&](int n) { return batch.skeleton.slice(n, n + 1).to_vector<float>(); };
  EXPECT_EQ(sample(0), sample(2));
  EXPECT_NE(sample(0), sample(1));
  EXPECT_THAT(sample(0), testing::AllOf(testing::Contains(0), testing::Contains(1)));
  EXPECT_EQ(batch.gradient.slice(0, 1).to_vector<float>(),
            batch.gradient.slice(2, 3).to_vector<float>());
}

TEST_P(SimpleSkeletons, AReplayFollowsNewProbabilitiesAndKeys) {
  const Shape shape{2, 6, 7, 40, 1};
  const Tensor probability = uniform(shape, device());
  const Tensor weights = uniform(shape, device(), 2);
  const Tensor noise_keys = keys({1, 2}, device());
  const auto step = [=] {
    return Outcome(probability, SimpleTest::boolean, 2, noise_keys, weights).gradient;
  };
  Capture capture(device(), step);
  for (int replay = 0; replay < 3; ++replay) {
    probability.copy_from(
        random_uniform(shape, DType::f32, device(), replay, 0, 1 - 0.3F * replay));
    noise_keys.copy_from(keys({replay, 7}, device()));
    const std::vector<float> got = capture.replay().to_vector<float>();
    std::vector<float> want =
        Outcome(probability, SimpleTest::boolean, 2, noise_keys).gradient.to_vector<float>();
    std::ranges::transform(want, weights.to_vector<float>(), want.begin(), std::multiplies());
    EXPECT_EQ(got, want);
  }
}

TEST_P(SimpleSkeletons, BadArgumentsAreNamed) {
  const Tensor good = uniform({2, 3, 4, 5, 1}, device());
  const auto error = [](const Tensor& probability, int iterations, const Tensor& noise_keys = {}) {
    return test::error_of(
        [&] { autograd::simple_skeleton(probability, SimpleTest::euler, iterations, noise_keys); });
  };
  EXPECT_THAT(error(good, -3), HasSubstr("iterations must be from 1 to 1000, got -3"));
  EXPECT_THAT(error(good.reshape({6, 4, 5}), 1), HasSubstr("[6, 4, 5]"));
  EXPECT_THAT(error(good.reshape({1, 3, 4, 5, 2}), 1), HasSubstr("[1, 3, 4, 5, 2]"));
  EXPECT_THAT(error(good, 1, keys({1, 2, 3}, device())), HasSubstr("noise_keys must be i64 [2]"));
  EXPECT_THAT(error(Tensor::from<float>({0, 1.5}, {1, 1, 1, 2, 1}, device()), 1), HasSubstr("1.5"));
  EXPECT_THAT(test::error_of([&] { simple_skeleton_of_mask(good, SimpleTest::euler, 1); }),
              HasSubstr("must be u8"));
}

DTUNET_ON_EACH_DEVICE(SimpleSkeletons);

TEST(SimpleSkeletonsOnCpu, DoNotDependOnTheNumberOfThreads) {
  const Tensor probability = uniform({2, 9, 11, 131, 1}, Device::cpu());
  const int threads = cpu_threads();
  for (const SimpleTest test : kTests) {
    const auto on = [&](int count) {
      set_cpu_threads(count);
      return Outcome(probability, test, 3, keys({5, 6}, Device::cpu()));
    };
    EXPECT_TRUE(on(1) == on(5));
  }
  set_cpu_threads(threads);
}

TEST(SimpleSkeletonsOnCpu, KeepNothingWithoutAGradient) {
  const Tensor probability = uniform({1, 16, 16, 16, 1}, Device::cpu());
  const int64_t before = allocated_bytes(Device::cpu());
  const Variable skeleton = autograd::simple_skeleton(probability, SimpleTest::boolean, 2);
  EXPECT_EQ(allocated_bytes(Device::cpu()) - before, probability.bytes());
}

using SimpleSkeletonsOnGpu = test::OnGpu;

TEST_F(SimpleSkeletonsOnGpu, EqualThoseOfTheCpu) {
  const Tensor probability = uniform({2, 33, 67, 195, 1}, Device::cpu());
  for (const SimpleTest test : kTests)
    EXPECT_TRUE(Outcome(probability.to(device()), test, 5) == Outcome(probability, test, 5));
}

}  // namespace
}  // namespace dtunet::kernels
