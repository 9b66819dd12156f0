#include "vessel/inference/plausibility.hpp"

#include <cmath>

#include <gmock/gmock.h>

#include "kernels/topology/components.hpp"
#include "kernels/volume/maps.hpp"
#include "tests/support/support.hpp"

namespace dtunet::vessel {
namespace {

using testing::HasSubstr;

/// A round head of 80 mm radius, in voxels of 2 mm.
class RoundHead : public testing::Test {
 protected:
  RoundHead() {
    for (int64_t at = 0; at < radius.count(); ++at) {
      const auto from_centre = [&](int64_t stride) {
        return static_cast<float>(at / stride % 100 - 50);
      };
      radius.data<float>()[at] =
          2 * std::hypot(from_centre(1), from_centre(100), from_centre(10000));
      scan.data<float>()[at] = radius.data<float>()[at] < 80 ? 100 : 5;
    }
  }

  /// Of a lumen that fills the shell between two radii.
  void check(float inner, float outer, const std::optional<Levels>& mr = Levels{0, 100}) const {
    const Tensor lumen = kernels::in_range(radius, inner, outer);
    Plausibility(scan, grid, mr).expect(lumen, kernels::count_foreground(lumen));
  }

  io::Grid grid{{100, 100, 100}, io::Affine::scaling({2, 2, 2})};
  Tensor radius = Tensor::empty(grid.shape(), DType::f32);
  Tensor scan = Tensor::empty(grid.shape(), DType::f32);
};

TEST_F(RoundHead, FewVesselsOrNoneArePlausible) {
  EXPECT_NO_THROW(check(0, 3));
  EXPECT_NO_THROW(check(200, 200));
}

TEST_F(RoundHead, ScalpAloneIsNoMraButSinusesAloneMayBeACta) {
  EXPECT_THAT(test::error_of([&] { check(76, 77); }), HasSubstr("no angiogram"));
  EXPECT_NO_THROW(check(76, 77, std::nullopt));
}

TEST_F(RoundHead, HalfALitreIsTooMuch) {
  EXPECT_THAT(test::error_of([&] { check(0, 50, std::nullopt); }),
              testing::AllOf(HasSubstr("more than any head"), HasSubstr("--force")));
}

}  // namespace
}  // namespace dtunet::vessel
