#include "kernels/volume/permute.hpp"

#include <numeric>

#include "kernels/device/extent.hpp"
#include "tests/support/support.hpp"

namespace dtunet::kernels {
namespace {

class Permuting : public test::OnEachDevice {};

template <class T>
void expect_all_maps_right(Extent from, Device device) {
  std::vector<T> values(from.voxels());
  std::iota(values.begin(), values.end(), T{});
  for (const AxisMap& map : AxisMap::all()) {
    const Tensor result = permute(Tensor::from(values, from.shape(), device), map);
    const Extent to = Extent::of(result);
    std::vector<T> expected;
    for (int64_t i = 0; i < to.voxels(); ++i) {
      const std::array at{i / (to.h * to.w), i / to.w % to.h, i % to.w};
      std::array<int64_t, 3> old{};
      for (int axis = 0; axis < 3; ++axis) {
        old[map.source[axis]] = map.flipped[axis] ? result.size(axis) - 1 - at[axis] : at[axis];
      }
      expected.push_back(values[from.offset(old[0], old[1], old[2])]);
    }
    ASSERT_EQ(result.to_vector<T>(), expected);
    ASSERT_EQ(permute(result, map.inverse()).template to_vector<T>(), values);
  }
}

TEST_P(Permuting, MovesEveryVoxelInAll48Ways) {
  ASSERT_EQ(AxisMap::all().size(), 48);
  expect_all_maps_right<float>({35, 3, 66}, device());
  expect_all_maps_right<uint8_t>({1, 37, 5}, device());
}

TEST_P(Permuting, IdentityCopiesNothing) {
  const Tensor volume = Tensor::zeros({2, 3, 4}, DType::u8, device());
  EXPECT_EQ(permute(volume, {}).raw(), volume.raw());
  EXPECT_EQ(permute(volume, AxisMap::reversed_order()).shape(), (Shape{4, 3, 2}));
}

DTUNET_ON_EACH_DEVICE(Permuting);

}  // namespace
}  // namespace dtunet::kernels
