#include "kernels/topology/betti.hpp"

#include <cstdlib>

#include "tests/kernels/topology/masks.hpp"
#include "tests/support/support.hpp"

namespace dtunet::test {
namespace {

class BettiOfMasks : public OnEachDevice {
 protected:
  static Betti of(const Mask& mask) {
    const kernels::BettiNumbers numbers = kernels::betti_numbers(mask.on(device()));
    return {numbers.components, numbers.loops, numbers.cavities};
  }
};

TEST_P(BettiOfMasks, AreThoseOfKnownShapes) {
  const auto from_centre = [](Point p) {
    return std::abs(p[0] - 1) + std::abs(p[1] - 1) + std::abs(p[2] - 1);
  };
  const Mask six_around_a_hole =
      Mask::where({3, 3, 3}, [&](Point p) { return from_centre(p) == 1; });
  const Mask ring = Mask::where({1, 3, 3}, [](Point p) { return p[1] != 1 || p[2] != 1; });
  const Mask diagonal =
      Mask::where({9, 9, 9}, [](Point p) { return p[0] == p[1] && p[1] == p[2]; });
  EXPECT_EQ(of(six_around_a_hole), (Betti{1, 0, 1}));
  EXPECT_EQ(of(ring), (Betti{1, 1, 0}));
  EXPECT_EQ(of(diagonal), (Betti{1, 0, 0}));
  EXPECT_EQ(of(Mask::solid({1, 1, 1})), (Betti{1, 0, 0}));
  EXPECT_EQ(of(Mask::solid({2, 3, 128})), (Betti{1, 0, 0}));
  EXPECT_EQ(of(Mask::random({4, 4, 4}, 0, 1)), (Betti{0, 0, 0}));
}

TEST_P(BettiOfMasks, AreThoseOfFloodFillsAndCountedCells) {
  for (const int width : {1, 63, 64, 65, 130}) {
    for (const double density : {0.1, 0.4, 0.8}) {
      const Mask mask = Mask::random({6, 7, width}, density, width);
      EXPECT_EQ(of(mask), betti(mask)) << width << " wide, density " << density;
    }
  }
}

DTUNET_ON_EACH_DEVICE(BettiOfMasks);

}  // namespace
}  // namespace dtunet::test
