#include "vessel/preprocess/intensity.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include <gmock/gmock.h>

#include "kernels/volume/maps.hpp"
#include "tests/support/support.hpp"

namespace dtunet::vessel {
namespace {

using testing::HasSubstr;

class Intensity : public test::OnEachDevice {
 protected:
  static Tensor scan_of(const std::vector<float>& values) {
    return Tensor::from(values, {1, 1, std::ssize(values)}, device());
  }
};

TEST_P(Intensity, PercentilesInterpolateOverTheFiniteVoxels) {
  // numpy.percentile([-4, 0, 1, 10, 30], [10, 90])
  const auto [low, high, z_score] =
      percentile_range(scan_of({10, NAN, -4, INFINITY, 30, 0, -INFINITY, 1}), 10, 90);
  EXPECT_FLOAT_EQ(low, -2.4F);
  EXPECT_FLOAT_EQ(high, 22);
}

TEST_P(Intensity, PercentilesEqualThoseOfASort) {
  std::mt19937 random(1);
  std::normal_distribution<float> noise(50, 300);
  std::vector<float> values(100'001);
  std::generate(values.begin() + 30'000, values.end(), [&] { return noise(random); });
  const Tensor scan = scan_of(values);
  std::ranges::sort(values);
  for (const int percent : {0, 1, 25, 35}) {
    const auto [low, high, z_score] = percentile_range(scan, percent, 100 - percent);
    EXPECT_EQ(low, values[1000 * percent]);
    EXPECT_EQ(high, values[1000 * (100 - percent)]);
  }
}

TEST_P(Intensity, AZeroedBackgroundLeavesTheRangeOfTheVessels) {
  std::vector<float> values(100'000);
  for (int i = 0; i <= 10; ++i) values[777 * i] = 100.0F + 10.0F * i;
  const auto [low, high, z_score] = percentile_range(scan_of(values), 1, 99.9);
  EXPECT_EQ(low, 0);
  EXPECT_EQ(high, 190);
}

TEST_P(Intensity, NegativePaddingIsNoPartOfTheRange) {
  const IntensityRange padded =
      percentile_range(scan_of({-1000, -1000, -1000, 10, 20, 30}), 1, 100);
  EXPECT_FLOAT_EQ(padded.low, 10.2F);
  EXPECT_EQ(padded.high, 30);
  EXPECT_EQ(percentile_range(scan_of({-2, -2, -1, 0, 1, 2}), 1, 100).low, -2);
}

TEST_P(Intensity, RefusesAScanThatShowsNothing) {
  EXPECT_THAT(test::error_of([] { percentile_range(scan_of({7, 7, NAN}), 1, 99.9); }),
              HasSubstr("background of 7"));
  EXPECT_THAT(test::error_of([] { percentile_range(scan_of({NAN, NAN}), 1, 99.9); }),
              HasSubstr("NaN"));
  EXPECT_THAT(test::error_of([] { normalize(scan_of({1}), {3, 3}); }), HasSubstr("3 to 3"));
}

TEST_P(Intensity, NormalisesToTheUnitInterval) {
  const Tensor scan = scan_of({-3024, 100, 150, 300, 900, NAN, INFINITY, -INFINITY});
  EXPECT_EQ(normalize(scan, {100, 300}).to_vector<float>(),
            (std::vector<float>{0, 0, 0.25, 1, 1, 0, 0, 0}));
}

std::vector<float> z_scores(const Tensor& scan) {
  const models::IntensityScaling scaling{models::IntensityScaling::Kind::z_score, 0, 0};
  return normalize(scan, intensity_range(scan, scaling)).to_vector<float>();
}

TEST_P(Intensity, ZScoresAreUnclippedAndExactFarFromZero) {
  for (const float shift : {0.0F, 30'000.0F}) {
    std::vector<float> values{2, 4, 4, 4, 5, 5, 7, 9};  // the mean is 5 and the deviation 2
    for (float& value : values) value += shift;
    EXPECT_THAT(z_scores(scan_of(values)),
                testing::ElementsAre(-1.5, -0.5, -0.5, -0.5, 0, 0, 1, 2));
  }
  std::vector<float> spike(10'001, 3);
  spike[77] = 1e9;
  EXPECT_FLOAT_EQ(z_scores(scan_of(spike))[77], 100);
}

TEST_P(Intensity, ZScoresTakeNanAndPaddingForBackground) {
  const auto with = [](float a, float b) {
    return z_scores(scan_of({a, b, -1000, -1000, -990, 30, 40, 300}));
  };
  EXPECT_EQ(with(NAN, INFINITY), with(-1000, -1000));
  EXPECT_EQ(with(-3024, NAN), with(-1000, -1000));
  // Mostly tissue, so that this padding is nearer to the air than the median is.
  EXPECT_EQ(z_scores(scan_of({-2000, -1000, -1000, -990, 30, 40, 50, 300})),
            z_scores(scan_of({NAN, -1000, -1000, -990, 30, 40, 50, 300})));
}

TEST_P(Intensity, AZeroedBackgroundIsNoSignalForZScores) {
  for (const float darkest : {20.0F, -20.0F}) {
    const Tensor scan = scan_of({0, 0, 0, 0, 0, darkest, darkest, 30, 300});
    const std::vector<uint8_t> signal =
        signal_of(scan, z_score_range(scan), {}).to_vector<uint8_t>();
    EXPECT_THAT(std::span(signal).first(5), testing::Each(0));
    EXPECT_THAT(std::span(signal).last(2), testing::Each(1));
  }
}

TEST_P(Intensity, AConstantScanHasNoZScores) {
  for (const float other : {7.0F, NAN, -3024.0F}) {
    EXPECT_THAT(test::error_of([=] { z_scores(scan_of({7, 7, other})); }),
                HasSubstr("constant at 7"));
  }
  EXPECT_THAT(test::error_of([] { z_scores(scan_of({NAN, NAN})); }), HasSubstr("NaN"));
}

TEST_P(Intensity, ThresholdsWithinAMask) {
  const Tensor scan = scan_of({0.5, 0.6, 0.7, NAN});
  const Tensor mask = Tensor::from(std::vector<uint8_t>{1, 0, 2, 1}, scan.shape(), device());
  EXPECT_THAT(kernels::threshold(scan, 0.5).to_vector<uint8_t>(), testing::ElementsAre(0, 1, 1, 0));
  EXPECT_THAT(kernels::threshold(scan, 0.5, mask).to_vector<uint8_t>(),
              testing::ElementsAre(0, 0, 1, 0));
  EXPECT_THAT(test::error_of([&] { kernels::threshold(scan_of({1}), 0, mask); }),
              HasSubstr("does not fit"));
}

DTUNET_ON_EACH_DEVICE(Intensity);

}  // namespace
}  // namespace dtunet::vessel
