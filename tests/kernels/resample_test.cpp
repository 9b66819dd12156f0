#include "kernels/volume/resample.hpp"

#include <cmath>

#include <gmock/gmock.h>

#include "tests/support/support.hpp"

namespace dtunet::kernels {
namespace {

using testing::FloatNear;
using testing::Pointwise;

class Resampling : public test::OnEachDevice {
 protected:
  static void expect_on_each_axis(const std::vector<float>& line, const std::vector<float>& want) {
    const auto from = std::ssize(line);
    const auto to = std::ssize(want);
    for (const auto& [old_size, new_size] : {std::pair{Extent{from, 1, 1}, Extent{to, 1, 1}},
                                             std::pair{Extent{1, from, 1}, Extent{1, to, 1}},
                                             std::pair{Extent{1, 1, from}, Extent{1, 1, to}}}) {
      const Tensor result = resample(Tensor::from(line, old_size.shape(), device()), new_size);
      EXPECT_THAT(result.to_vector<float>(), Pointwise(FloatNear(1e-5F), want));
    }
  }
};

TEST_P(Resampling, GrowsLinearlyBetweenVoxelCentres) {
  expect_on_each_axis({0, 8}, {0, 2, 6, 8});
  expect_on_each_axis({0, 6}, {0, 3, 6});
  expect_on_each_axis({5}, {5, 5, 5});
}

TEST_P(Resampling, ShrinksByArea) {
  expect_on_each_axis({3, 6, 12}, {4, 10});
  expect_on_each_axis({0, 9, 0, 0, 0, 3}, {3, 1});
  expect_on_each_axis({7, 0, 0, 0, 0, 0, 14}, {3});
  expect_on_each_axis({0, 0, 0, 7, 0, 0, 0}, {1, 1});
}

TEST_P(Resampling, TakesNanAsZero) { expect_on_each_axis({4, NAN, INFINITY, 2}, {2, 1}); }

TEST_P(Resampling, KeepsARampAcrossSlabs) {
  const auto ramp = [](Extent size) {
    std::vector<float> values;
    values.reserve(size.voxels());
    const auto centre = [](int64_t at, int64_t count) { return (at + 0.5) / count; };
    for (int64_t i = 0; i < size.voxels(); ++i) {
      values.push_back(centre(i / (size.h * size.w), size.d) +
                       2 * centre(i / size.w % size.h, size.h) + 4 * centre(i % size.w, size.w));
    }
    return values;
  };
  const Extent from{12, 300, 600};
  const Extent to{17, 410, 200};
  const auto got =
      resample(Tensor::from(ramp(from), from.shape(), device()), to).to_vector<float>();
  const std::vector<float> want = ramp(to);
  for (int64_t z = 1; z < to.d - 1; ++z) {
    for (int64_t i = to.offset(z, 1, 0); i < to.offset(z, to.h - 1, 0); i += 7) {
      ASSERT_NEAR(got[i], want[i], 1e-5);
    }
  }
}

TEST_P(Resampling, TakesBytes) {
  const Tensor mask = Tensor::from(std::vector<uint8_t>{0, 1, 255, 1}, {1, 2, 2}, device());
  EXPECT_EQ(resample(mask, {1, 2, 2}).to_vector<float>(), (std::vector<float>{0, 1, 255, 1}));
  EXPECT_EQ(resample(mask, {1, 2, 1}).to_vector<float>(), (std::vector<float>{0.5, 128}));
  EXPECT_THAT(test::error_of([&] { resample(mask, {0, 1, 1}); }), testing::HasSubstr("[0, 1, 1]"));
}

DTUNET_ON_EACH_DEVICE(Resampling);

}  // namespace
}  // namespace dtunet::kernels
