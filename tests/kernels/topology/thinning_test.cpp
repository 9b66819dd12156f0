#include "kernels/topology/thinning.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>

#include "io/volume/volume.hpp"
#include "kernels/topology/components.hpp"
#include "tests/kernels/topology/masks.hpp"
#include "tests/support/support.hpp"

namespace dtunet::test {
namespace {

using kernels::Extent;
using Place = std::array<double, 3>;

/// The points within `radius` of a line segment.
struct Tube {
  Place from;
  Place to;
  double radius;

  double distance(Point p) const {
    double along = 0;
    double square = 0;
    for (int i = 0; i < 3; ++i) {
      along += (p[i] - from[i]) * (to[i] - from[i]);
      square += (to[i] - from[i]) * (to[i] - from[i]);
    }
    const double t = std::clamp(along / square, 0.0, 1.0);
    const auto off = [&](int i) { return p[i] - std::lerp(from[i], to[i], t); };
    return std::hypot(off(0), off(1), off(2));
  }
};

Mask drawn(Extent extent, const std::vector<Tube>& tubes) {
  return Mask::where(extent, [&](Point p) {
    return std::ranges::any_of(tubes,
                               [&](const Tube& tube) { return tube.distance(p) <= tube.radius; });
  });
}

int64_t degree(const Mask& mask, Point p) {
  return std::ranges::count_if(steps(26), [&](Point step) { return mask.has(p + step); });
}

int64_t end_points(const Mask& mask) {
  return std::ranges::count_if(mask.points(), [&](Point p) { return degree(mask, p) == 1; });
}

bool is_one_line(const Mask& mask) {
  return betti(mask) == Betti{1, 0, 0} && end_points(mask) == 2 &&
         std::ranges::all_of(mask.points(), [&](Point p) { return degree(mask, p) <= 2; });
}

/// A voxel is simple if its neighbours, taken alone, are one piece with no loop or cavity.
bool is_deletable(const Mask& mask, Point p) {
  Mask around = mask.placed({1 - p[0], 1 - p[1], 1 - p[2]}, {3, 3, 3});
  around.voxels[around.index({1, 1, 1})] = 0;
  return around.count() > 1 && betti(around) == Betti{1, 0, 0};
}

/// Noise from dust to nearly solid, flat and not, and a tangle of thick tubes with a rough wall.
std::vector<Mask> varied_masks() {
  std::vector<Mask> masks;
  for (const Extent extent : {Extent{11, 12, 13}, Extent{4, 5, 64}, Extent{5, 4, 131},
                              Extent{1, 20, 20}, Extent{20, 1, 20}, Extent{20, 20, 1}}) {
    for (const double density : {0.1, 0.25, 0.5, 0.7, 0.9, 0.98}) {
      masks.push_back(Mask::random(extent, density, masks.size()));
    }
  }
  const Extent extent{30, 34, 80};
  const Mask tubes = drawn(
      extent,
      {{{3, 4, 0}, {25, 30, 79}, 5}, {{28, 3, 9}, {9, 25, 70}, 3}, {{28, 3, 9}, {5, 6, 9}, 2}});
  const Mask bumps = Mask::random(extent, 0.1, 7);
  masks.push_back(Mask::where(
      extent, [&](Point p) { return tubes.has(p) || (bumps.has(p) && degree(tubes, p) > 0); }));
  return masks;
}

class Thinning : public OnEachDevice {
 protected:
  static Mask thin(const Mask& mask) { return Mask::of(kernels::thin(mask.on(device()))); }
};

TEST_P(Thinning, BarsBecomeOneLine) {
  for (int64_t a = 1; a <= 8; ++a) {
    for (int64_t b = 1; b <= 8; ++b) {
      for (const Extent bar : {Extent{a, b, 40}, Extent{a, 40, b}, Extent{40, a, b}}) {
        SCOPED_TRACE(to_string(bar.shape()));
        const Mask line = thin(Mask::solid(bar));
        EXPECT_TRUE(is_one_line(line));
        EXPECT_GE(line.count(), 30);
      }
    }
  }
}

TEST_P(Thinning, TubesBecomeTheirAxis) {
  for (const double radius : {1.0, 1.6, 2.0, 2.5, 3.0, 4.0, 5.5}) {
    for (const Tube& tube :
         {Tube{{8.5, 8.5, 7}, {8.5, 8.5, 42}, radius}, Tube{{8.5, 7, 8.5}, {8.5, 42, 8.5}, radius},
          Tube{{7, 8.5, 8}, {42, 8.5, 8}, radius}, Tube{{7.2, 9.5, 7}, {41, 30.3, 22.6}, radius}}) {
      SCOPED_TRACE(testing::PrintToString(tube.to) + " radius " + std::to_string(radius));
      const Mask line = thin(drawn({50, 50, 50}, {tube}));
      EXPECT_TRUE(is_one_line(line));
      EXPECT_GE(line.count(), 30);
      double sum = 0;
      for (const Point& p : line.points()) sum += tube.distance(p);
      EXPECT_LT(sum / line.count(), 0.87);  // half a voxel's diagonal
    }
  }
}

TEST_P(Thinning, CubesAndPlatesKeepAVoxel) {
  for (const Extent block :
       {Extent{1, 1, 1}, Extent{2, 2, 2}, Extent{4, 4, 4}, Extent{6, 6, 6}, Extent{31, 31, 31},
        Extent{1, 10, 10}, Extent{10, 1, 10}, Extent{10, 10, 1}}) {
    EXPECT_EQ(betti(thin(Mask::solid(block))), (Betti{1, 0, 0})) << to_string(block.shape());
  }
}

TEST_P(Thinning, NothingStaysNothing) {
  for (const Extent extent : {Extent{3, 4, 5}, Extent{0, 4, 5}, Extent{3, 4, 0}}) {
    const Mask empty = Mask::where(extent, [](Point) { return false; });
    EXPECT_EQ(thin(empty), empty);
    EXPECT_EQ(Mask::of(kernels::thin_lee(empty.on(device()))), empty);
  }
}

TEST_P(Thinning, KeepsTopologyAndLeavesNothingToDelete) {
  for (const Mask& mask : varied_masks()) {
    const Mask skeleton = thin(mask);
    EXPECT_EQ(betti(skeleton), betti(mask));
    for (const Point& p : skeleton.points()) {
      ASSERT_TRUE(mask.has(p));
      ASSERT_FALSE(is_deletable(skeleton, p));
    }
  }
}

TEST_P(Thinning, KeepsARingAndAShell) {
  const Mask ring = Mask::where({7, 30, 30}, [](Point p) {
    return std::hypot(std::hypot(p[1] - 14.5, p[2] - 14.5) - 10, p[0] - 3) < 3;
  });
  EXPECT_EQ(betti(thin(ring)), (Betti{1, 1, 0}));
  EXPECT_EQ(end_points(thin(ring)), 0);
  const Mask six = Mask::where({3, 3, 3}, [](Point p) { return std::ranges::count(p, 1) == 2; });
  EXPECT_EQ(betti(six), (Betti{1, 0, 1}));
  EXPECT_EQ(thin(six), six);
}

TEST_P(Thinning, FilledTubeHasNoShell) {
  Mask tube = drawn({9, 9, 40}, {{{4, 4, 0}, {4, 4, 39}, 3}});
  tube.voxels[tube.index({4, 4, 20})] = 0;
  EXPECT_EQ(betti(thin(tube)), (Betti{1, 0, 1}));
  EXPECT_TRUE(is_one_line(thin(Mask::of(kernels::fill_cavities(tube.on(device()))))));
}

TEST_P(Thinning, CutsBumpsButNotShortBranches) {
  for (const double radius : {1, 2, 3, 5}) {
    const auto ends_with_twig = [&](double beyond_wall) {
      return end_points(
          thin(drawn({17, 50, 60}, {{{8, 25, 5}, {8, 25, 35}, radius},
                                    {{8, 25, 35}, {8, 8, 52}, radius},
                                    {{8, 25, 35}, {8, 42, 52}, radius},
                                    {{8, 25, 18}, {8, 25 + radius + beyond_wall, 18}, 0.5}})));
    };
    EXPECT_EQ(ends_with_twig(1), 3) << radius;
    EXPECT_EQ(ends_with_twig(3), 4) << radius;
  }
}

TEST_P(Thinning, IgnoresPlaceAndOtherComponents) {
  for (const Mask& mask : varied_masks()) {
    const Mask skeleton = thin(mask);
    for (const Point shift : {Point{1, 0, 0}, Point{0, 1, 0}, Point{0, 0, 1}, Point{3, 2, 59}}) {
      const Extent whole{mask.extent.d + 4, mask.extent.h + 3, mask.extent.w + 61};
      EXPECT_EQ(thin(mask.placed(shift, whole)), skeleton.placed(shift, whole));
    }
    const Mask beside_a_block = Mask::where({mask.extent.d + 24, 34, 131}, [&](Point p) {
      return mask.has(p) || (p[0] > mask.extent.d && p[2] < 24);
    });
    EXPECT_EQ(thin(beside_a_block).placed({0, 0, 0}, mask.extent), skeleton);
  }
}

TEST_P(Thinning, EveryNonZeroValueIsForeground) {
  const Mask binary = varied_masks().back();
  Mask classes = binary;
  Mask white = binary;
  for (size_t i = 0; i < binary.voxels.size(); ++i) {
    classes.voxels[i] *= 1 + i % 40;
    white.voxels[i] *= 255;
  }
  EXPECT_EQ(thin(classes), thin(binary));
  EXPECT_EQ(thin(white), thin(binary));
  EXPECT_EQ(std::ranges::max(thin(white).voxels), 1);
}

TEST_P(Thinning, GivesWhatOneCpuThreadGives) {
  for (const Mask& mask : varied_masks()) {
    EXPECT_EQ(with_threads(3, [&] { return kernels::thin(mask.on(device())); }),
              with_threads(1, [&] { return kernels::thin(mask.on(Device::cpu())); }));
  }
}

TEST_P(Thinning, LeeEqualsScikitImage) {
  std::ifstream cases(fixture("lee_skeletons.txt"));
  int count = 0;
  Extent extent;
  for (std::string name, voxels; cases >> name >> extent.d >> extent.h >> extent.w >> voxels;
       ++count) {
    const auto at = [&](Point p) { return voxels.at(extent.offset(p[0], p[1], p[2])); };
    const Mask mask = Mask::where(extent, [&](Point p) { return at(p) != '.'; });
    const Tensor skeleton = kernels::thin_lee(mask.on(device()));
    EXPECT_EQ(skeleton.device(), device());
    EXPECT_EQ(Mask::of(skeleton), Mask::where(extent, [&](Point p) { return at(p) == '#'; }))
        << name;
  }
  EXPECT_EQ(count, 12);
}

TEST_P(Thinning, LeeErasesAsManyBarsAsScikitImage) {
  int erased = 0;
  for (int64_t a = 1; a <= 8; ++a) {
    for (int64_t b = 1; b <= 8; ++b) {
      const Mask bar = Mask::solid({40, b, a}).placed({1, 1, 1}, {42, 10, 10});
      erased += Mask::of(kernels::thin_lee(bar.on(device()))).count() == 0 ? 1 : 0;
    }
  }
  EXPECT_EQ(erased, 24);
}

TEST_P(Thinning, RealVesselsKeepTheirTopologyAndStayNearLee) {
  const auto file = external_data("data/vessel_labels/topcow_mr_roi_003.nii.gz");
  if (!file) GTEST_SKIP() << "needs DTUNET_TEST_DATA";
  const Mask mask = Mask::of(io::read_mask(*file).voxels);
  const Mask skeleton = thin(mask);
  const Mask lee = Mask::of(kernels::thin_lee(mask.on(device())));
  EXPECT_EQ(betti(skeleton), betti(mask));
  EXPECT_LE(end_points(skeleton), end_points(lee));
  const auto near_skeleton = [&](Point p) { return degree(skeleton, p) > 0; };
  EXPECT_GE(std::ranges::count_if(lee.points(), near_skeleton), 0.95 * lee.count());
}

DTUNET_ON_EACH_DEVICE(Thinning);

}  // namespace
}  // namespace dtunet::test
