#include "kernels/skeleton/soft.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <gmock/gmock.h>

#include "kernels/device/extent.hpp"
#include "kernels/nn/elementwise.hpp"
#include "kernels/runtime/capture.hpp"
#include "tests/support/numbers.hpp"
#include "tests/support/support.hpp"

namespace dtunet::kernels {
namespace {

using test::relative_error;
using test::values_of;
using testing::HasSubstr;
using Values = std::vector<double>;

/// The soft skeleton as it is defined, in f64, with a backward that scatters.
class PlainTwin {
 public:
  PlainTwin(const Tensor& input, int iterations)
      : size_(Extent::of(input)), skeleton_(input.count()) {
    Values x = values_of(convert(input, DType::f64));
    for (int k = 0; k <= iterations; ++k) {
      Level level{{}, {}, {}, skeleton_};
      Values eroded;
      for (size_t i = 0; i < x.size(); ++i) {
        level.least.push_back(extreme(x, i, -1, 1));
        eroded.push_back(x[level.least[i]]);
      }
      for (size_t i = 0; i < x.size(); ++i) {
        level.greatest.push_back(extreme(eroded, i, 1, 3));
        level.ridge.push_back(std::max(x[i] - eroded[level.greatest[i]], 0.0));
        skeleton_[i] += level.ridge[i] * (1 - skeleton_[i]);
      }
      levels_.push_back(level);
      x = eroded;
    }
  }

  const Values& skeleton() const { return skeleton_; }

  Values backward(Values of_skeleton) const {
    Values of_eroded(skeleton_.size());
    for (size_t k = levels_.size(); k-- > 0;) {
      const Level& level = levels_[k];
      Values of_x(skeleton_.size());
      for (size_t i = 0; i < of_x.size(); ++i) {
        if (level.ridge[i] > 0) of_x[i] = of_skeleton[i] * (1 - level.skeleton_before[i]);
        of_eroded[level.greatest[i]] -= of_x[i];
        of_skeleton[i] *= 1 - level.ridge[i];
      }
      for (size_t i = 0; i < of_x.size(); ++i) of_x[level.least[i]] += of_eroded[i];
      of_eroded = of_x;
    }
    return of_eroded;
  }

 private:
  struct Level {
    std::vector<int64_t> least, greatest;
    Values ridge, skeleton_before;
  };

  /// Where `sign * x` is greatest within `steps` steps of voxel i. The loops are the rule for ties.
  int64_t extreme(const Values& x, int64_t i, int sign, int steps) const {
    int64_t best = i;
    for (const int dz : {0, -1, 1}) {
      for (const int dy : {0, -1, 1}) {
        for (const int dx : {0, -1, 1}) {
          const int64_t row = i / size_.w;
          if (dz * dz + dy * dy + dx * dx > steps) continue;
          if (!size_.contains(row / size_.h % size_.d + dz, row % size_.h + dy, i % size_.w + dx))
            continue;
          const int64_t other = i + size_.offset(dz, dy, dx);
          if (sign * x[other] > sign * x[best]) best = other;
        }
      }
    }
    return best;
  }

  Extent size_;
  Values skeleton_;
  std::vector<Level> levels_;
};

/// `formula(wave, noise)` at each voxel. Both run from -1 to 1, and the wave makes thick shapes.
template <class T, class Formula>
Tensor field(const Shape& shape, Formula formula) {
  std::vector<T> values;
  for (const double noise : values_of(test::noise(shape, DType::f32))) {
    const auto i = static_cast<int64_t>(values.size());
    const int64_t row = i / shape[3];
    const int64_t slice = row / shape[2];
    const double wave =
        std::cos(0.3 * (i % shape[3]) + 0.2 * slice) * std::cos(0.35 * (row % shape[2]));
    values.push_back(static_cast<T>(formula(wave, noise)));
  }
  return Tensor::from(values, shape);
}

double uniform(double /*wave*/, double noise) { return (noise + 1) / 2; }
double plateaus(double wave, double noise) {
  return std::clamp(std::round(16 * wave + noise) / 8, 0.0, 1.0);
}
double saturated(double wave, double noise) { return 1 / (1 + std::exp(-40 * wave - 3 * noise)); }
double faint(double wave, double noise) { return 1e-12 * (2 + wave + noise); }
double binary(double wave, double noise) { return wave > 0 && noise > -0.99 ? 1 : 0; }

/// Rows of 8, 4 and 1 lanes, whole and partial tiles, and axes of one voxel.
std::vector<Shape> shapes() {
  return {{2, 9, 10, 24, 1}, {2, 8, 7, 20, 1}, {3, 6, 5, 13, 1}, {2, 1, 9, 8, 1},
          {1, 7, 1, 4, 1},   {2, 5, 6, 1, 1},  {1, 1, 1, 1, 1}};
}

class SoftSkeleton : public test::OnEachDevice {
 protected:
  static void expect_as_twin(const Tensor& input, int iterations) {
    SCOPED_TRACE(to_string(input.shape()) + " at " + std::to_string(iterations));
    const PlainTwin twin(input, iterations);
    const Tensor dy = test::noise(input.shape(), input.dtype(), device());
    SoftSkeletonTrace trace;
    const Values skeleton = values_of(soft_skeleton(input.to(device()), iterations, &trace));
    expect_near(skeleton, twin.skeleton(), input.dtype());
    expect_near(values_of(soft_skeleton_backward(dy, trace)), twin.backward(values_of(dy)),
                input.dtype());
    EXPECT_THAT(skeleton, testing::Each(testing::AllOf(testing::Ge(0), testing::Le(1))));
    EXPECT_EQ(values_of(soft_skeleton(input.to(device()), iterations)), skeleton);
  }

  static void expect_near(const Values& got, const Values& want, DType dtype) {
    if (got != want) {
      EXPECT_LT(relative_error(got, want), test::rounding_of(dtype));
    }
  }
};

TEST_P(SoftSkeleton, MatchesItsPlainTwin) {
  for (const auto formula : {uniform, plateaus, saturated, faint, binary}) {
    for (const Shape& shape : shapes()) {
      for (const int iterations : {0, 1, 5}) {
        expect_as_twin(field<float>(shape, formula), iterations);
      }
    }
  }
}

TEST_P(SoftSkeleton, MatchesItInDoublePrecision) {
  for (const auto formula : {uniform, plateaus}) {
    expect_as_twin(field<double>(shapes()[0], formula), 4);
  }
}

TEST_P(SoftSkeleton, KeepsANaNInSight) {
  std::vector<float> values(64, 0.5F);
  values[21] = NAN;
  const Tensor input = Tensor::from(values, {1, 4, 4, 4, 1}, device());
  EXPECT_TRUE(std::isnan(values_of(soft_skeleton(input, 2))[21]));
}

TEST_P(SoftSkeleton, OfAMaskIsThatOfItsProbabilities) {
  std::vector<Shape> all = shapes();
  for (const int64_t width : {63, 64, 65, 128, 139}) all.push_back({2, 7, 9, width, 1});
  for (const Shape& shape : all) {
    const Tensor input = field<float>(shape, binary);
    std::vector<uint8_t> mask;
    for (const float value : input.span<float>()) mask.push_back(value > 0 ? 6 : 0);
    for (const int iterations : {0, 1, 6}) {
      const auto got = soft_skeleton_of_mask(Tensor::from(mask, shape, device()), iterations)
                           .to_vector<uint8_t>();
      EXPECT_EQ(Values(got.begin(), got.end()), PlainTwin(input, iterations).skeleton())
          << to_string(shape) << " at " << iterations;
    }
  }
}

TEST_P(SoftSkeleton, OfAMaskIsRecordable) {
  const Shape shape{2, 7, 9, 70, 1};
  const Tensor mask = field<uint8_t>(shape, binary).to(device());
  Capture capture(device(), [&] { return soft_skeleton_of_mask(mask, 4); });
  for (const auto formula : {binary, plateaus}) {
    mask.copy_from(field<uint8_t>(shape, formula));
    EXPECT_EQ(capture.replay().to_vector<uint8_t>(),
              soft_skeleton_of_mask(mask, 4).to_vector<uint8_t>());
  }
}

class SoftIterations : public test::OnEachDevice {
 protected:
  template <class Inside>
  static Tensor volume(Extent size, Inside inside) {
    std::vector<uint8_t> mask(size.voxels());
    for (int64_t i = 0; i < size.voxels(); ++i) {
      mask[i] = inside(i / size.w / size.h, i / size.w % size.h, i % size.w);
    }
    return Tensor::from(mask, size.shape(), device());
  }

  static bool has_skeleton(const Tensor& mask, int iterations) {
    const Tensor batch = mask.reshape({1, mask.size(0), mask.size(1), mask.size(2), 1});
    return std::ranges::max(soft_skeleton_of_mask(batch, iterations).to_vector<uint8_t>()) > 0;
  }
};

TEST_P(SoftIterations, AreTheFewestThatLeaveASkeleton) {
  for (const int radius : {1, 4, 13}) {
    // Whole across two words, and halved by either face of the volume.
    for (const int axis : {62, 0, 89}) {
      const Tensor tube = volume({5, 31, 90}, [=](int64_t /*z*/, int64_t y, int64_t x) {
        return std::max(std::abs(y - 15), std::abs(x - axis)) <= radius;
      });
      EXPECT_EQ(soft_iterations_for(tube), radius);
      EXPECT_TRUE(has_skeleton(tube, radius));
      EXPECT_FALSE(has_skeleton(tube, radius - 1));
    }
  }
}

TEST_P(SoftIterations, SufficeWhereverAPatchCutsAVessel) {
  // Flat, so that losing the background on one side doubles its depth.
  const Tensor vessel = volume({13, 4, 40}, [](int64_t z, int64_t /*y*/, int64_t x) {
    return std::abs(z - 6) <= 3 && std::abs(x - 20) <= 15;
  });
  const int iterations = soft_iterations_for(vessel);
  for (int64_t cut = 0; cut < 10; ++cut) {
    EXPECT_TRUE(has_skeleton(vessel.slice(cut, 13), iterations)) << cut;
    EXPECT_TRUE(has_skeleton(vessel.slice(0, 13 - cut), iterations)) << cut;
  }
  EXPECT_FALSE(has_skeleton(vessel.slice(3, 13), iterations - 1));
}

TEST_P(SoftIterations, AreNoneForAnEmptyOrFullVolume) {
  for (const bool full : {false, true}) {
    EXPECT_EQ(soft_iterations_for(volume({5, 6, 70}, [=](auto... /*at*/) { return full; })), 0);
  }
}

TEST(SoftSkeletonErrors, NameTheValue) {
  const Tensor input = Tensor::zeros({1, 2, 3, 4, 1}, DType::f32);
  const Tensor mask = Tensor::zeros(input.shape(), DType::u8);
  EXPECT_THAT(test::error_of([&] { soft_skeleton(input, -1); }), HasSubstr("got -1"));
  EXPECT_THAT(test::error_of([&] { soft_skeleton_of_mask(mask, 5000); }), HasSubstr("got 5000"));
  EXPECT_THAT(test::error_of([&] { soft_skeleton(input.reshape({1, 2, 3, 2, 2}), 1); }),
              HasSubstr("[1, 2, 3, 2, 2]"));
  EXPECT_THAT(test::error_of([&] { soft_skeleton(mask, 1); }), HasSubstr("u8"));
  EXPECT_THAT(test::error_of([&] { soft_skeleton_of_mask(input, 1); }), HasSubstr("f32"));
  EXPECT_THAT(test::error_of([&] { soft_iterations_for(mask); }), HasSubstr("[1, 2, 3, 4, 1]"));
}

using SoftSkeletonOnGpu = test::OnGpu;

TEST_F(SoftSkeletonOnGpu, ChoosesAndComputesAsTheCpuDoes) {
  for (const auto formula : {uniform, plateaus, saturated}) {
    const Tensor input = field<float>({2, 30, 50, 136, 1}, formula);
    const Tensor dy = test::noise(input.shape(), DType::f32);
    SoftSkeletonTrace cpu;
    SoftSkeletonTrace gpu;
    const Tensor skeleton = soft_skeleton(input, 10, &cpu);
    const double rounding = test::rounding_of(DType::f32);
    EXPECT_LT(relative_error(soft_skeleton(input.to(device()), 10, &gpu), skeleton), rounding);
    EXPECT_EQ(gpu.choices.to_vector<uint8_t>(), cpu.choices.to_vector<uint8_t>());
    EXPECT_LT(relative_error(soft_skeleton_backward(dy.to(device()), gpu),
                             soft_skeleton_backward(dy, cpu)),
              rounding);
  }
}

DTUNET_ON_EACH_DEVICE(SoftSkeleton);
DTUNET_ON_EACH_DEVICE(SoftIterations);

}  // namespace
}  // namespace dtunet::kernels
