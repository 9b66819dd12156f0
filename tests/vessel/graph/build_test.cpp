#include <algorithm>
#include <numbers>
#include <random>

#include "kernels/topology/components.hpp"
#include "kernels/topology/thinning.hpp"
#include "tests/support/support.hpp"
#include "tests/vessel/graph/phantoms.hpp"
#include "vessel/geometry/orientation.hpp"
#include "vessel/geometry/paths.hpp"

namespace dtunet::vessel::tracing {
namespace {

const io::Grid kGrid = grid_around_origin({32, 26, 14});
const Solid kTrunk = capsule({-26, 0, 0}, {26, 0, 0}, 4);
const Solid kFork =
    capsule({-26, -2, -3}, {}, 4) | capsule({}, {24, 15, 5}, 3) | capsule({}, {22, -18, 0}, 3);
constexpr GraphOptions kBridging{.bridge_gaps = true};

int64_t components(const Graph& graph) {
  return graph.nodes.empty() ? 0
                             : std::ranges::max(graph.nodes, {}, &Node::component).component + 1;
}

int64_t loops(const Graph& graph) {
  return std::ssize(graph.branches) - std::ssize(graph.nodes) + components(graph);
}

std::vector<double> numbers_of(const Graph& graph) {
  std::vector<double> numbers;
  for (const Branch& branch : graph.branches) {
    numbers.insert(numbers.end(), {branch.length_mm, branch.radius_mm, branch.least_radius_mm,
                                   branch.from.angle_degrees.value_or(-1)});
  }
  return numbers;
}

void expect_consistent(const Graph& graph) {
  std::vector<int> degrees(graph.nodes.size());
  for (const Branch& branch : graph.branches) {
    ++degrees.at(branch.from.node);
    ++degrees.at(branch.to.node);
    ASSERT_EQ(branch.path.radii_mm.size(), branch.path.points.size());
    EXPECT_EQ(branch.path.points.front(), graph.nodes[branch.from.node].position);
    EXPECT_EQ(branch.path.points.back(), graph.nodes[branch.to.node].position);
    EXPECT_GT(branch.length_mm, 0);
    EXPECT_GT(branch.least_radius_mm, 0);
  }
  for (size_t node = 0; node < degrees.size(); ++node)
    EXPECT_EQ(graph.nodes[node].degree, degrees[node]);
}

Tensor speckle(const io::Grid& grid, unsigned percent) {
  std::mt19937 random(percent);
  return draw(grid, [&](const Point&) { return random() % 100 < percent; });
}

TEST(BuildGraph, GivesNothingForAnEmptyMaskAndOneNodeForAVoxelOrABall) {
  EXPECT_TRUE(graph_of(kGrid, [](const Point&) { return false; }, kBridging).nodes.empty());
  for (const double radius : {0.5, 6.0}) {
    const Graph graph =
        graph_of(kGrid, [=](const Point& p) { return norm(p) < radius; }, kBridging);
    ASSERT_EQ(graph.nodes.size(), 1);
    EXPECT_TRUE(graph.branches.empty());
    EXPECT_LT(norm(graph.nodes[0].position), 1.5);
    EXPECT_NEAR(graph.nodes[0].radius_mm, radius, 0.75);
  }
}

TEST(BuildGraph, KeepsARingAloneOrBesideAnotherPiece) {
  const Graph alone = graph_of(kGrid, ring(10, 2));
  ASSERT_EQ(alone.nodes.size(), 1);
  EXPECT_EQ(alone.nodes[0].degree, 2);
  const Graph beside = graph_of(kGrid, ring(10, 2) | capsule({-20, 20, 0}, {20, 20, 0}, 2));
  EXPECT_EQ(components(beside), 2);
  EXPECT_EQ(loops(beside), 1);
  EXPECT_EQ(loops(graph_of(kGrid, ring(7, 4) | capsule({9, 0, -3}, {28, 0, 0}, 2))), 1);
  expect_consistent(beside);
}

TEST(BuildGraph, MakesOneBranchOfATubeWithACavityOrAPinhole) {
  for (const Solid& hole :
       {capsule({}, {0.1, 0, 0}, 0.5), capsule({0, 1.4, -9}, {0, 1.4, 9}, 0.5)}) {
    const Tensor lumen = draw(kGrid, without(kTrunk, hole));
    ASSERT_LT(kernels::count_foreground(lumen), kernels::count_foreground(draw(kGrid, kTrunk)));
    for (const Tensor& centerline : {Tensor(), kernels::thin(lumen)}) {
      const Graph graph = build_graph(lumen, centerline, {}, kGrid);
      ASSERT_EQ(graph.branches.size(), 1);
      EXPECT_NEAR(graph.branches[0].length_mm, 52, 0.02 * 52);
    }
  }
}

TEST(BuildGraph, CutsASpurShorterThanTheRadiusAndKeepsATwig) {
  EXPECT_EQ(graph_of(kGrid, kFork | capsule({-14, -1, -2}, {-14, 5.8, -2}, 1)).branches.size(), 3);
  EXPECT_EQ(graph_of(kGrid, kFork | capsule({-14, -1, -2}, {-14, 10, -2}, 1)).branches.size(), 5);
}

TEST(BuildGraph, MakesOneJunctionOfACrossing) {
  const Graph graph = graph_of(
      kGrid, kTrunk | capsule({1, 0, 0}, {6, 20, 3}, 3) | capsule({-1, 0, 0}, {-6, -20, 0}, 3));
  EXPECT_EQ(graph.branches.size(), 4);
  EXPECT_EQ(std::ranges::count(graph.nodes, 4, &Node::degree), 1);
}

TEST(BuildGraph, DrawsOneLineThroughAnyBar) {
  const io::Grid grid{{44, 12, 12}, {}};
  for (int a = 1; a <= 8; ++a) {
    for (int b = 1; b <= 8; ++b) {
      const Graph graph = graph_of(grid, [=](const Point& p) {
        return p[0] >= 2 && p[0] < 42 && p[1] >= 2 && p[1] < 2 + a && p[2] >= 2 && p[2] < 2 + b;
      });
      ASSERT_EQ(graph.branches.size(), 1) << a << " x " << b;
      // Up to 3 x 3, a shorter tube with round caps has the very same voxels.
      const double shortest = a <= 3 && b <= 3 ? 38 : 39.2;
      EXPECT_GT(graph.branches[0].length_mm, shortest) << a << " x " << b;
      EXPECT_LT(graph.branches[0].length_mm, 40.8) << a << " x " << b;
    }
  }
}

TEST(BuildGraph, DrawsOneLineThroughARoughOrAFlatVessel) {
  std::mt19937 random(3);
  const Solid rough = [&](const Point& p) {
    return distance_to_segment(p, {-22, -5, 0}, {22, 5, 0}) < 6 + random() % 100 / 70.0;
  };
  const Solid flat = [](const Point& p) {
    return std::abs(p[0]) < 28 && std::hypot((p[1] - 0.2 * p[0]) / 3, p[2] - 0.3 * p[1]) < 3;
  };
  for (const Solid& vessel : {rough, flat}) EXPECT_EQ(graph_of(kGrid, vessel).branches.size(), 1);
}

TEST(BuildGraph, KeepsEveryComponentOfNoise) {
  for (const io::Grid& grid : {io::Grid{{24, 20, 16}, {}}, io::Grid{{40, 40, 1}, {}}}) {
    for (const unsigned percent : {3, 10, 30, 60, 100}) {
      const Tensor mask = speckle(grid, percent);
      const Graph graph = build_graph(mask, {}, {}, grid);
      EXPECT_EQ(components(graph), kernels::count_components(kernels::fill_cavities(mask)));
      expect_consistent(graph);
      expect_consistent(build_graph(mask, {}, {}, grid, kBridging));
    }
  }
}

TEST(BuildGraph, IsTheSameInEveryAxisOrder) {
  const io::Grid grid = grid_around_origin({30, 24, 12}, {0.9, 0.9, 1.3});
  const Tensor lumen = draw(grid, kFork);
  const Graph expected = build_graph(lumen, {}, {}, grid);
  for (const kernels::AxisMap& map : kernels::AxisMap::all()) {
    const Graph graph = build_graph(kernels::permute(lumen, map), {}, {}, permuted(grid, map));
    ASSERT_EQ(numbers_of(graph), numbers_of(expected));
    EXPECT_LT(norm(graph.nodes[0].position - expected.nodes[0].position), 1e-9);
  }
}

TEST(BuildGraph, IsTheSameOnAnyNumberOfThreads) {
  const io::Grid grid{{30, 30, 30}, {}};
  const Tensor mask = speckle(grid, 9);
  const int threads = cpu_threads();
  set_cpu_threads(1);
  const Graph expected = build_graph(mask, {}, {}, grid, kBridging);
  set_cpu_threads(3);
  const Graph graph = build_graph(mask, {}, {}, grid, kBridging);
  set_cpu_threads(threads);
  EXPECT_EQ(numbers_of(graph), numbers_of(expected));
}

TEST(BuildGraph, RefusesAMaskOnAnotherGrid) {
  const std::string error =
      test::error_of([] { build_graph(Tensor::zeros({2, 2, 2}, DType::u8), {}, {}, kGrid); });
  EXPECT_NE(error.find("lumen"), std::string::npos);
}

class BuildGraphOnGpu : public test::OnGpu {};

TEST_F(BuildGraphOnGpu, AgreesWithTheCpu) {
  const Tensor lumen = draw(kGrid, kFork);
  EXPECT_EQ(numbers_of(build_graph(lumen.to(device()), {}, {}, kGrid)),
            numbers_of(build_graph(lumen, {}, {}, kGrid)));
}

Solid broken_tube(double gap) {
  return without(capsule({-26, -6, 0}, {26, 6, 0}, 2),
                 [=](const Point& p) { return std::abs(p[0]) < gap / 2; });
}

TEST(Bridges, RejoinAShortGapOnRequestAndMarkIt) {
  EXPECT_EQ(graph_of(kGrid, broken_tube(4)).branches.size(), 2);
  EXPECT_EQ(graph_of(kGrid, broken_tube(14), kBridging).branches.size(), 2);
  const Graph graph = graph_of(kGrid, broken_tube(4), kBridging);
  ASSERT_EQ(graph.branches.size(), 1);
  EXPECT_TRUE(graph.branches[0].bridged);
  EXPECT_NEAR(graph.branches[0].length_mm, std::hypot(52, 12), 1);
  EXPECT_NEAR(graph.branches[0].radius_mm, 2, 0.25);
}

TEST(Bridges, NeedTheProbabilityToAgreeIfThereIsOne) {
  const Tensor lumen = draw(kGrid, broken_tube(8));
  for (const float value : {0.05F, 0.4F}) {
    const Tensor probability = Tensor::from(std::vector(lumen.count(), value), kGrid.shape());
    EXPECT_EQ(components(build_graph(lumen, {}, probability, kGrid, kBridging)),
              value > 0.2 ? 1 : 2);
  }
}

TEST(Bridges, JoinATwigToTheSideOfItsTrunkButNotToANeighbour) {
  const Graph graph = graph_of(kGrid, kTrunk | capsule({0, 8, 0}, {0, 23, 0}, 1.5), kBridging);
  EXPECT_EQ(graph.branches.size(), 3);
  EXPECT_EQ(std::ranges::count(graph.branches, true, &Branch::bridged), 1);
  EXPECT_EQ(components(graph_of(kGrid, kTrunk | capsule({-15, 8, 0}, {15, 8, 0}, 1.5), kBridging)),
            2);
}

TEST(TraceCenterline, GivesSmoothPiecesThatShareTheirJunction) {
  const Solid lines = capsule({-26, -9, -3}, {}, 0.9) | capsule({}, {24, 15, 5}, 0.9) |
                      capsule({}, {22, -18, 0}, 0.9);
  const std::vector<io::Polyline> pieces = trace_centerline(draw(kGrid, lines), kGrid);
  ASSERT_EQ(pieces.size(), 3);
  Points junctions;
  for (const auto& [points, radii] : pieces) {
    EXPECT_TRUE(radii.empty());
    EXPECT_LT(length_of(points), 1.03 * norm(points.back() - points.front()));
    EXPECT_NEAR(length_of(points), 28.3, 2.5);
    junctions.push_back(norm(points.front()) < norm(points.back()) ? points.front()
                                                                   : points.back());
  }
  EXPECT_EQ(std::ranges::count(junctions, junctions[0]), 3);
}

TEST(TraceCenterline, KeepsARingAndALoneVoxel) {
  const std::vector<io::Polyline> pieces =
      trace_centerline(draw(kGrid, ring(12, 0.9) | capsule({}, {0.1, 0, 0}, 0.5)), kGrid);
  ASSERT_EQ(pieces.size(), 2);
  EXPECT_EQ(pieces[0].points.front(), pieces[0].points.back());
  EXPECT_NEAR(length_of(pieces[0].points), 24 * std::numbers::pi, 0.02 * 24 * std::numbers::pi);
  EXPECT_EQ(pieces[1].points.size(), 1);
}

}  // namespace
}  // namespace dtunet::vessel::tracing
