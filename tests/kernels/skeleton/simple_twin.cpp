#include "tests/kernels/skeleton/simple_twin.hpp"

#include <algorithm>

namespace dtunet::test {
namespace {

using kernels::SimpleTest;

/// Whether the voxel makes no difference to the Betti numbers of its neighbours, or to their
/// alternating sum.
bool passes(const Mask& mask, Point at, SimpleTest test) {
  const Betti without = betti(Mask::where({3, 3, 3}, [&](Point p) {
    return p != Point{1, 1, 1} && mask.has(at + p + Point{-1, -1, -1});
  }));
  const Betti with{1, 0, 0};  // the centre touches all the others
  return test == SimpleTest::euler ? without[0] - without[1] + without[2] == 1 : without == with;
}

}  // namespace

PlainSkeleton plain_simple_skeleton(Mask mask, SimpleTest test, int iterations) {
  const std::vector<Point> everywhere = Mask::solid(mask.extent).points();
  const std::vector<Point> around = steps(26);
  std::vector<float> gradient(everywhere.size(), 1);
  for (int iteration = 0; iteration < iterations; ++iteration) {
    const Mask end_points = Mask::where(mask.extent, [&](Point p) {
      return std::ranges::count_if(around, [&](Point step) { return mask.has(p + step); }) <= 1;
    });
    for (int subfield = 0; subfield < 8; ++subfield) {
      for (const Point p : everywhere) {
        if ((p[0] + 1) % 2 + (p[1] + 1) % 2 * 2 + (p[2] + 1) % 2 * 4 != subfield) continue;
        const bool voxel = mask.has(p);
        const bool spared =
            end_points.has(p) || ((voxel || test == SimpleTest::boolean) && !passes(mask, p, test));
        // min(voxel, spared) gives the gradient to the smaller, and half to each of equals.
        gradient[mask.index(p)] *= voxel == spared ? 0.5F : spared ? 1 : 0;
        mask.voxels[mask.index(p)] = voxel && spared;
      }
    }
  }
  return {mask, gradient};
}

}  // namespace dtunet::test
