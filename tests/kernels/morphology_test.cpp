#include <cmath>
#include <random>

#include <gmock/gmock.h>

#include "kernels/device/extent.hpp"
#include "kernels/volume/distance.hpp"
#include "kernels/volume/enclosure.hpp"
#include "kernels/volume/maps.hpp"
#include "kernels/volume/neighbourhood.hpp"
#include "kernels/volume/refine.hpp"
#include "tests/support/support.hpp"

namespace dtunet::kernels {
namespace {

using Bytes = std::vector<uint8_t>;

class Morphology : public test::OnEachDevice {
 protected:
  static constexpr Extent kSize{9, 11, 37};

  static Bytes random_mask(double density) {
    std::mt19937 random(1);
    Bytes mask(kSize.voxels());
    for (uint8_t& voxel : mask) voxel = std::bernoulli_distribution(density)(random) ? 200 : 0;
    return mask;
  }

  /// For each voxel, whether `least` voxels of the mask or its background lie at a `near` offset.
  template <class Near>
  static Bytes by_counting(const Bytes& mask, bool foreground, int least, Near near) {
    const int64_t slice = kSize.h * kSize.w;
    std::vector<int> counts(mask.size());
    for (int64_t a = 0; a < kSize.voxels(); ++a) {
      if ((mask[a] != 0) != foreground) continue;
      for (int64_t b = 0; b < kSize.voxels(); ++b) {
        counts[b] += near(a / slice - b / slice, a % slice / kSize.w - b % slice / kSize.w,
                          a % kSize.w - b % kSize.w);
      }
    }
    Bytes result(mask.size());
    std::ranges::transform(counts, result.begin(), [&](int count) { return count >= least; });
    return result;
  }

  static Tensor volume(const Bytes& mask) { return Tensor::from(mask, kSize.shape(), device()); }
  static Tensor row(const Bytes& mask) {
    return Tensor::from(mask, {1, 1, std::ssize(mask)}, device());
  }
};

TEST_P(Morphology, BallsAreEuclidean) {
  for (const auto& [radius, density] :
       {std::pair{0.0F, 0.1}, {1.0F, 0.05}, {2.3F, 0.01}, {6.0F, 0.001}, {15.5F, 0.001}}) {
    const auto in_ball = [squared = radius * radius](int64_t z, int64_t y, int64_t x) {
      return static_cast<float>(z * z + y * y + x * x) <= squared;
    };
    const Bytes sparse = random_mask(density);
    ASSERT_THAT(sparse, testing::Contains(200));
    EXPECT_EQ(dilate(volume(sparse), radius).to_vector<uint8_t>(),
              by_counting(sparse, true, 1, in_ball));
    const Bytes dense = random_mask(1 - density);
    Bytes kept = by_counting(dense, false, 1, in_ball);
    for (uint8_t& voxel : kept) voxel ^= 1;
    EXPECT_EQ(erode(volume(dense), radius).to_vector<uint8_t>(), kept);
  }
  EXPECT_THAT(test::error_of([] { dilate(row({1}), 16); }), testing::HasSubstr("got 16"));
}

TEST_P(Morphology, CrowdedCountsTheCubeAroundEachVoxel) {
  const Bytes mask = random_mask(0.2);
  Bytes expected = by_counting(mask, true, 24, [](int64_t z, int64_t y, int64_t x) {
    return std::max({std::abs(z), std::abs(y), std::abs(x)}) <= 2;
  });
  for (size_t i = 0; i < mask.size(); ++i) expected[i] &= mask[i] != 0;
  EXPECT_EQ(crowded(volume(mask), 2, 24).to_vector<uint8_t>(), expected);
}

TEST_P(Morphology, PlateausCompareWithBothNeighbours) {
  const Tensor values = Tensor::from<float>({10, 10, 11, 20, 10, 10}, {1, 1, 6}, device());
  const Tensor mask = row({0, 1, 1, 1, 1, 1});
  EXPECT_EQ(plateaus(values, mask, 0.8F, 1.2F).to_vector<uint8_t>(), (Bytes{0, 1, 0, 0, 0, 1}));
  EXPECT_EQ(plateaus(values, mask, -INFINITY, 1).to_vector<uint8_t>(), (Bytes{0, 0, 0, 1, 0, 1}));
}

TEST_P(Morphology, RaysEndInWallsOrAreLost) {
  const Tensor open = row({1, 0, 1, 1, 0, 1, 0, 1});
  const Tensor walls = row({0, 1, 0, 0, 1, 0, 0, 0});
  EXPECT_EQ(enclosed(open, walls, 1).to_vector<uint8_t>(), (Bytes{1, 0, 1, 1, 0, 1, 0, 0}));
  for (const Shape& shape : {Shape{8, 1, 1}, Shape{1, 8, 1}, Shape{1, 1, 8}}) {
    EXPECT_EQ(enclosed(open.reshape(shape), walls.reshape(shape), 2).to_vector<uint8_t>(),
              (Bytes{0, 0, 1, 1, 0, 0, 0, 0}));
  }
}

TEST_P(Morphology, CombinesMasksOfAnyValue) {
  const Tensor a = row({0, 0, 2, 4});
  const Tensor b = row({0, 1, 0, 1});
  EXPECT_EQ(logical_and(a, b).to_vector<uint8_t>(), (Bytes{0, 0, 0, 1}));
  EXPECT_EQ(logical_or(a, b).to_vector<uint8_t>(), (Bytes{0, 1, 1, 1}));
  EXPECT_EQ(logical_and_not(a, b).to_vector<uint8_t>(), (Bytes{0, 0, 1, 0}));
}

TEST_P(Morphology, RefinesByEachMasksCap) {
  const Tensor fine = Tensor::from<float>({9, 10, 5, 6, 0, 0}, {1, 1, 6}, device());
  EXPECT_EQ(refine(fine, {row({1, 0, 0}), 9}, {row({1, 1, 0}), 5}).to_vector<uint8_t>(),
            (Bytes{1, 0, 1, 0, 0, 0}));
}

DTUNET_ON_EACH_DEVICE(Morphology);

}  // namespace
}  // namespace dtunet::kernels
