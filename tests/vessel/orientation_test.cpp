#include "vessel/geometry/orientation.hpp"

#include <cmath>
#include <numeric>
#include <random>

#include "tests/support/support.hpp"

namespace dtunet::vessel {
namespace {

Tensor numbered(const io::Grid& grid) {
  std::vector<float> values(element_count(grid.shape()));
  std::iota(values.begin(), values.end(), 0.0F);
  return Tensor::from(values, grid.shape());
}

io::Affine rotation(int axis, double degrees) {
  const int a = (axis + 1) % 3;
  const int b = (axis + 2) % 3;
  io::Affine turn;
  turn.rows[a][a] = turn.rows[b][b] = std::cos(degrees * M_PI / 180);
  turn.rows[b][a] = std::sin(degrees * M_PI / 180);
  turn.rows[a][b] = -turn.rows[b][a];
  return turn;
}

TEST(Orientation, TurnsASagittalScanToRas) {
  // i runs backwards, j downwards and k to the right.
  const io::Grid stored{{2, 3, 4}, {{{{0, 0, 3, 10}, {-1, 0, 0, 20}, {0, -2, 0, 30}}}}};
  const Orientation orientation(stored);
  EXPECT_TRUE(
      orientation.grid().matches({{4, 2, 3}, {{{{3, 0, 0, 10}, {0, 1, 0, 19}, {0, 0, 2, 26}}}}}));
  const std::vector<float> values = orientation.to_canonical(numbered(stored)).to_vector<float>();
  EXPECT_EQ(std::vector(values.begin(), values.begin() + 5),
            (std::vector<float>{5, 11, 17, 23, 4}));
}

TEST(Orientation, IsTheSameForAll48WaysToStoreAScan) {
  std::mt19937 random(1);
  std::uniform_real_distribution rounding(-1e-6, 1e-6);
  for (const io::Affine& turn :
       {io::Affine{}, rotation(0, 20) * rotation(2, -35), rotation(0, 45), rotation(1, 45),
        rotation(2, 45), rotation(0, 45) * rotation(1, 45)}) {
    const io::Grid grid{{3, 4, 5}, turn * io::Affine::scaling({0.4, 0.5, 2})};
    const Orientation expected(grid);
    for (const kernels::AxisMap& map : kernels::AxisMap::all()) {
      io::Grid stored_grid = permuted(grid, map);
      for (auto& row : stored_grid.to_world.rows) {
        for (double& entry : row) entry += rounding(random);
      }
      const Tensor stored = kernels::permute(numbered(grid), map);
      const Orientation orientation(stored_grid);
      const Tensor canonical = orientation.to_canonical(stored);
      ASSERT_TRUE(orientation.grid().matches(expected.grid()));
      ASSERT_EQ(canonical.to_vector<float>(),
                expected.to_canonical(numbered(grid)).to_vector<float>());
      ASSERT_EQ(orientation.from_canonical(canonical).to_vector<float>(),
                stored.to_vector<float>());
    }
  }
}

}  // namespace
}  // namespace dtunet::vessel
