#include "vessel/inference/gaps.hpp"

#include <gmock/gmock.h>

#include "kernels/device/extent.hpp"
#include "kernels/topology/components.hpp"
#include "kernels/volume/maps.hpp"

namespace dtunet::vessel {
namespace {

class Gaps : public testing::Test {
 protected:
  /// A bar of 3 x 3 voxels along the width.
  void bar(int64_t y, int64_t begin, int64_t end, float value) {
    for (int64_t x = begin; x < end; ++x) {
      for (int i = 0; i < 9; ++i)
        probability.data<float>()[size.offset(5 + i / 3, y + i % 3, x)] = value;
    }
  }

  int64_t pieces_left() const {
    return kernels::count_components(
        close_gaps(kernels::threshold(probability, 0.5F), probability, {0.5, 0.5, 0.5}, 0.1F));
  }

  kernels::Extent size{13, 20, 80};
  Tensor probability = Tensor::zeros(size.shape(), DType::f32);
};

TEST_F(Gaps, AShortOneWithARidgeIsClosed) {
  bar(5, 0, 80, 0.95F);
  bar(5, 38, 44, 0.2F);
  EXPECT_EQ(pieces_left(), 1);
}

TEST_F(Gaps, AnOcclusionAndALongFaintStretchStayOpen) {
  bar(5, 0, 80, 0.95F);
  bar(5, 20, 23, 0.05F);
  bar(5, 45, 68, 0.2F);
  EXPECT_EQ(pieces_left(), 3);
}

TEST_F(Gaps, AnEndThatPointsAtAWallNeedsMoreThanTwoThatFaceEachOther) {
  bar(8, 0, 30, 0.95F);
  bar(8, 30, 42, 0.12F);
  for (int64_t y = 0; y < 18; ++y) bar(y, 42, 45, 0.95F);
  EXPECT_EQ(pieces_left(), 2);
  for (int64_t y = 0; y < 18; ++y) bar(y, 42, 45, 0);
  bar(8, 42, 80, 0.95F);
  EXPECT_EQ(pieces_left(), 1);
}

TEST_F(Gaps, VesselsSideBySideAreNotJoined) {
  bar(5, 0, 80, 0.95F);
  bar(11, 0, 80, 0.95F);
  bar(8, 20, 60, 0.4F);
  EXPECT_EQ(pieces_left(), 2);
}

}  // namespace
}  // namespace dtunet::vessel
