#include <algorithm>
#include <numbers>
#include <random>

#include <gtest/gtest.h>

#include "tests/vessel/graph/phantoms.hpp"

namespace dtunet::vessel::tracing {
namespace {

constexpr double kPi = std::numbers::pi;
constexpr Point kSpacing{0.5, 0.5, 0.8};
constexpr double kQuarterVoxel = 0.125;

Branch only_branch(const Graph& graph) {
  EXPECT_EQ(graph.branches.size(), 1);
  return graph.branches.at(0);
}

void expect_tube(const Branch& branch, double length, double radius) {
  EXPECT_NEAR(branch.length_mm, length, 0.02 * length);
  EXPECT_NEAR(branch.radius_mm, radius, kQuarterVoxel);
}

/// Through the origin, with flat caps.
Solid cylinder(const Point& axis, double length, const std::function<double(double)>& radius_at) {
  return [=](const Point& point) {
    const double along = dot(point, axis);
    return std::abs(along) <= length / 2 && norm(point - along * axis) <= radius_at(along);
  };
}

TEST(GraphMeasures, HoldOnRandomObliqueTubesWithFlatAndRoundCaps) {
  std::mt19937 random(1);
  const auto between = [&](double a, double b) { return a + (b - a) * random() / 0x1p32; };
  for (int trial = 0; trial < 24; ++trial) {
    const double radius = 0.6 * std::pow(12.5, trial / 23.0);
    const double length = between(45, 50);
    const Point axis = unit({between(-1, 1), between(-1, 1), between(-1, 1)});
    const Point end = length / 2 * axis;
    const Point half =
        Point{std::abs(end[0]), std::abs(end[1]), std::abs(end[2])} + (radius + 2) * Point{1, 1, 1};
    SCOPED_TRACE(trial);
    const Branch branch = only_branch(
        graph_of(grid_around_origin(half, trial % 3 == 0 ? Point{0.5, 0.5, 0.5} : kSpacing),
                 trial % 2 == 0 ? capsule(-1.0 * end, end, radius)
                                : cylinder(axis, length, [=](double) { return radius; })));
    expect_tube(branch, length, radius);
    EXPECT_NEAR(branch.tortuosity.value_or(0), 1, 0.01);
    EXPECT_FALSE(branch.cut_by_border || branch.too_thin || branch.bridged);
    EXPECT_FALSE(branch.from.angle_degrees || branch.to.angle_degrees);
    for (const Point& point : branch.path.points)
      EXPECT_LT(norm(point - dot(point, axis) * axis), 0.35);
  }
}

TEST(GraphMeasures, FindAnAxisBetweenVoxelCentres) {
  const io::Grid grid = grid_around_origin({24, 6, 6}, {0.5, 0.5, 0.5}, {0.5, 0.5, 0.5});
  for (const double radius : {0.5, 1.0, 2.0, 4.0}) {
    const Branch branch =
        only_branch(graph_of(grid, cylinder({1, 0, 0}, 40, [=](double) { return radius; })));
    expect_tube(branch, 40, radius);
    for (const Point& point : branch.path.points) EXPECT_LT(std::hypot(point[1], point[2]), 0.05);
  }
}

TEST(GraphMeasures, FollowAHelix) {
  constexpr double kWide = 6, kRise = 1.5, kHalfAngle = 5, kRadius = 1.2;
  const auto at = [](double t) {
    return Point{kWide * std::cos(t), kWide * std::sin(t), kRise * t};
  };
  const Solid helix = [&](const Point& point) {
    if (std::abs(std::hypot(point[0], point[1]) - kWide) > kRadius) return false;
    for (int i = -100; i < 100; ++i) {
      if (distance_to_segment(point, at(kHalfAngle * i / 100), at(kHalfAngle * (i + 1) / 100)) <=
          kRadius)
        return true;
    }
    return false;
  };
  const Branch branch = only_branch(graph_of(grid_around_origin({9, 9, 10}, kSpacing), helix));
  const double length = 2 * kHalfAngle * std::hypot(kWide, kRise);
  expect_tube(branch, length, kRadius);
  const double tortuosity = length / norm(at(kHalfAngle) - at(-kHalfAngle));
  EXPECT_NEAR(branch.tortuosity.value_or(0), tortuosity, 0.03 * tortuosity);
}

TEST(GraphMeasures, GoRoundARing) {
  const Branch branch =
      only_branch(graph_of(grid_around_origin({11, 11, 8}, kSpacing), ring(7, 2)));
  expect_tube(branch, 2 * kPi * 7, 2);
  EXPECT_FALSE(branch.tortuosity);
}

TEST(GraphMeasures, GiveTheLeastAndGreatestRadiusOfATaperAndAStenosis) {
  const io::Grid grid = grid_around_origin({22, 14, 10}, kSpacing);
  const Point axis{6 / 7.0, 3 / 7.0, 2 / 7.0};
  const Branch taper = only_branch(
      graph_of(grid, cylinder(axis, 40, [](double s) { return 2.25 + 0.75 * s / 20; })));
  const Branch stenosis = only_branch(
      graph_of(grid, cylinder(axis, 40, [](double s) { return 3 - 1.5 * std::exp(-s * s / 18); })));
  expect_tube(taper, 40, 2.25);
  expect_tube(stenosis, 40, 3 - 1.5 * std::sqrt(18 * kPi) / 40);
  for (const Branch& branch : {taper, stenosis}) {
    EXPECT_NEAR(branch.least_radius_mm, 1.5, kQuarterVoxel);
    EXPECT_NEAR(branch.greatest_radius_mm, 3, kQuarterVoxel);
  }
}

TEST(GraphMeasures, RunToTheBorderAndSaySo) {
  const io::Grid grid = grid_around_origin({12, 14, 14}, kSpacing);
  const Point axis{6 / 7.0, 3 / 7.0, 2 / 7.0};
  for (const double radius : {0.8, 3.0}) {
    const Branch branch = only_branch(graph_of(grid, capsule(-99.0 * axis, 99.0 * axis, radius)));
    expect_tube(branch, 24.5 / axis[0], radius);
    EXPECT_TRUE(branch.cut_by_border);
  }
}

TEST(GraphMeasures, UseTheWholeAffine) {
  const io::Grid grid{{90, 60, 30},
                      {{{{0.4, -0.3, 0.1, -10}, {0.3, 0.4, 0, -25}, {0, 0.05, -0.8, 10}}}}};
  const Point a{-12, -9, -4}, b{12, 9, 4};
  const Branch branch = only_branch(graph_of(grid, capsule(a, b, 1.5)));
  expect_tube(branch, norm(b - a), 1.5);
  for (const Point& point : branch.path.points) EXPECT_LT(distance_to_segment(point, a, b), 0.3);
}

TEST(GraphMeasures, FlagALineOfSingleVoxelsAsTooThin) {
  const io::Grid grid = grid_around_origin({40, 40, 40}, {1, 1, 1}, {0, 0, 0});
  const Branch branch = only_branch(graph_of(grid, capsule({-35, -35, -35}, {35, 35, 35}, 0.1)));
  EXPECT_TRUE(branch.too_thin);
  EXPECT_NEAR(branch.length_mm, 70 * std::sqrt(3), 0.02 * 70 * std::sqrt(3));
}

TEST(GraphMeasures, GiveEachArmOfAForkItsOwnLengthRadiusAndAngle) {
  const auto arm = [](double degrees, double radius) {
    const double angle = degrees * kPi / 180;
    const Point direction = std::cos(angle) * Point{0.8, 0, 0.6} + std::sin(angle) * Point{0, 1, 0};
    return capsule({}, 22.0 * direction, radius);
  };
  Graph graph = graph_of(grid_around_origin({22, 22, 18}, kSpacing),
                         arm(180, 2.5) | arm(30, 2) | arm(-60, 1.2));
  ASSERT_EQ(graph.branches.size(), 3);
  std::ranges::sort(graph.branches, {}, &Branch::radius_mm);
  for (size_t i = 0; const auto& [radius, degrees] : {std::pair{1.2, 60}, {2, 30}, {2.5, 30}}) {
    const Branch& branch = graph.branches[i++];
    expect_tube(branch, 22, radius);
    EXPECT_LT(branch.greatest_radius_mm, radius + 2 * kQuarterVoxel);
    EXPECT_NEAR(branch.from.angle_degrees.value_or(0) + branch.to.angle_degrees.value_or(0),
                degrees, 3);
  }
}

}  // namespace
}  // namespace dtunet::vessel::tracing
