#include "vessel/evaluation/scores.hpp"

#include <cmath>
#include <map>

#include <gmock/gmock.h>

#include "kernels/topology/thinning.hpp"
#include "kernels/volume/maps.hpp"
#include "tests/kernels/topology/masks.hpp"
#include "tests/support/support.hpp"
#include "vessel/evaluation/picture.hpp"
#include "vessel/evaluation/radius.hpp"
#include "vessel/evaluation/statistics.hpp"
#include "vessel/geometry/projections.hpp"

namespace dtunet::vessel::evaluation {
namespace {

using test::Mask;
using test::Point;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsNan;

constexpr kernels::Extent kExtent{20, 40, 40};
const io::Grid kGrid{{40, 40, 20}, io::Affine::scaling({0.5, 0.5, 0.5})};

Tensor where(const std::function<bool(Point)>& inside) {
  return Mask::where(kExtent, inside).on(Device::cpu());
}

/// Whether a voxel lies in a tube along x, of a radius in voxels.
bool in_tube(Point p, double y, double radius) { return std::hypot(p[0] - 10, p[1] - y) <= radius; }

Tensor tube(double y, double radius) {
  return where([=](Point p) { return in_tube(p, y, radius); });
}

Points line(double y, int count) {
  Points points;
  for (int x = 0; x < count; ++x) points.push_back({0.5 * x, y, 5});
  return points;
}

Comparison of_lines(const Points& predicted, const Points& truth) {
  return {kGrid, {predicted, {}, false}, {truth, {}, false}, {}};
}

std::map<std::string, double> by_name(const Scores& scores, const std::string& group = "") {
  std::map<std::string, double> values;
  for (const auto& [measure, value] : scores) {
    if (measure.group == group) values[measure.name] = value;
  }
  return values;
}

std::map<std::string, double> scores_of(const Tensor& predicted, const Tensor& truth,
                                        const Tensor& region = {}) {
  return by_name(score(compare_masks({predicted}, {truth}, kGrid, region)));
}

std::vector<double> by_trying_all(const Mask& from, const Mask& to, const io::Grid& grid) {
  const auto place = [&](Point p) { return grid.to_world({1.0 * p[2], 1.0 * p[1], 1.0 * p[0]}); };
  const std::vector<Point> others = to.points();
  std::vector<double> distances;
  for (const Point point : from.points()) {
    double least = INFINITY;
    for (const Point other : others) {
      const io::Point a = place(point), b = place(other);
      least = std::min(least, std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]));
    }
    distances.push_back(least);
  }
  return distances;
}

double count_in(const Mask& points, const Mask& mask) {
  return std::ranges::count_if(points.points(), [&](Point p) { return mask.has(p); });
}

TEST(CaseScore, FollowsTheDefinitionsOnAShearedGrid) {
  const io::Grid grid{{14, 12, 10},
                      {{{{0.7, 0.1, 0, -90}, {0, -0.9, 0.2, 4}, {0.1, 0, 1.3, 700}}}}};
  const Mask a = Mask::random({10, 12, 14}, 0.2, 1), b = Mask::random({10, 12, 14}, 0.3, 2);
  const Tensor predicted = a.on(Device::cpu()), truth = b.on(Device::cpu());
  auto got = by_name(score(compare_masks({predicted, Kind::lumen}, {truth, Kind::lumen}, grid),
                           {{1.25}, false, {}}));

  const Mask line_a = Mask::of(kernels::thin_lee(predicted));
  const Mask line_b = Mask::of(kernels::thin_lee(truth));
  const auto there = by_trying_all(line_a, line_b, grid),
             back = by_trying_all(line_b, line_a, grid);
  const auto near = [](const auto& all) -> double {
    return std::ranges::count_if(all, [](double mm) { return mm < 1.25; });
  };
  const test::Betti of_a = betti(a), of_b = betti(b);
  const std::map<std::string, double> want{
      {"dice", 2 * count_in(a, b) / (a.count() + b.count())},
      {"cldice", 2 / (line_a.count() / count_in(line_a, b) + line_b.count() / count_in(line_b, a))},
      {"betti0_error", std::abs(of_a[0] - of_b[0])},
      {"betti1_error", std::abs(of_a[1] - of_b[1])},
      {"euler_error", std::abs(of_a[0] - of_a[1] + of_a[2] - of_b[0] + of_b[1] - of_b[2])},
      {"acd_predicted_mm", mean(there)},
      {"acd_truth_mm", mean(back)},
      {"ascd_mm", (mean(there) + mean(back)) / 2},
      {"ov_1.25", (near(there) + near(back)) / (there.size() + back.size())},
      {"recall_1.25", near(back) / back.size()},
      {"true_points", back.size()}};
  EXPECT_EQ(got.size(), want.size());
  for (const auto& [name, value] : want) EXPECT_NEAR(got[name], value, 1e-12) << name;
}

TEST(CaseScore, LeavesOutADistanceOfExactlyTheThresholdInAnyDirection) {
  for (const double angle : {0.0, 0.3, 0.7, 1.1}) {
    const double c = 0.5 * std::cos(angle), s = 0.5 * std::sin(angle);
    const io::Grid grid{kGrid.size, {{{{c, -s, 0, 91.3}, {s, c, 0, -1300.1}, {0, 0, 0.5, 7}}}}};
    auto got = by_name(score(compare_masks({tube(22, 0)}, {tube(20, 0)}, grid)));
    EXPECT_EQ(got["ov_1.0"], 0) << angle;
    EXPECT_EQ(got["ov_1.5"], 1) << angle;
  }
}

TEST(CaseScore, TakesBarePoints) {
  auto got = by_name(score(of_lines(line(3.2, 10), line(3, 20))));
  EXPECT_NEAR(got["acd_predicted_mm"], 0.2, 1e-12);
  EXPECT_EQ(got["recall_1.0"], 11.0 / 20);
  EXPECT_THAT(got["dice"], IsNan());
  EXPECT_THAT(got["betti0_error"], IsNan());
}

TEST(CaseScore, OfAnEmptyPredictionIsTheWorstAndAnEmptyTruthHasNone) {
  auto got = scores_of(tube(20, -1), tube(20, 3));
  for (const char* name : {"dice", "cldice", "ov_1.0", "recall_1.5"}) EXPECT_EQ(got.at(name), 0);
  EXPECT_DOUBLE_EQ(got["ascd_mm"], 30);
  EXPECT_THAT(test::error_of([] { scores_of(tube(20, 3), tube(20, -1)); }), HasSubstr("no vessel"));
}

TEST(CaseScore, OfOneVoxelOrOfABarThatLeeErasesIsPerfectAgainstItself) {
  int erased = 0;
  for (const auto [depth, height, length] : {Point{1, 1, 1}, {2, 2, 30}, {4, 4, 30}, {2, 4, 30}}) {
    const Tensor bar =
        Mask::solid({depth, height, length}).placed({3, 3, 3}, kExtent).on(Device::cpu());
    erased += Mask::of(kernels::thin_lee(bar)).count() == 0 ? 1 : 0;
    auto got = by_name(score(compare_masks({bar, Kind::lumen}, {bar, Kind::lumen}, kGrid)));
    EXPECT_EQ(got.at("cldice"), 1);
    EXPECT_EQ(got.at("ascd_mm"), 0);
  }
  EXPECT_GT(erased, 0);
}

TEST(CaseScore, MissesAVesselThatLeeErasesBesideOneThatItKeeps) {
  const Tensor bar = Mask::solid({2, 2, 30}).placed({3, 3, 3}, kExtent).on(Device::cpu());
  const Tensor line = Mask::solid({1, 1, 30}).placed({3, 13, 3}, kExtent).on(Device::cpu());
  ASSERT_EQ(Mask::of(kernels::thin_lee(bar)).count(), 0);
  auto got = by_name(score(
      compare_masks({line, Kind::lumen}, {kernels::logical_or(bar, line), Kind::lumen}, kGrid)));
  EXPECT_NEAR(got.at("recall_1.0"), 0.5, 0.02);
  EXPECT_NEAR(got.at("cldice"), 2.0 / 3, 0.02);
}

TEST(ThinMask, IsACenterlineAsTheTruthUnlessItIsCalledALumen) {
  const Comparison untold = compare_masks({tube(20, 3)}, {tube(20, 0)}, kGrid);
  EXPECT_THAT(untold.warnings, ElementsAre(HasSubstr("--truth-is")));
  EXPECT_THAT(by_name(score(untold))["dice"], IsNan());
  const Comparison told = compare_masks({tube(20, 3)}, {tube(20, 0), Kind::lumen}, kGrid);
  EXPECT_THAT(told.warnings, IsEmpty());
  EXPECT_DOUBLE_EQ(by_name(score(told))["dice"], 2.0 / 30);
}

TEST(ThinMask, KeepsItsLowDiceAsAPredictionUnlessItIsCalledACenterline) {
  const Comparison untold = compare_masks({tube(20, 0)}, {tube(20, 3)}, kGrid);
  EXPECT_THAT(untold.warnings, ElementsAre(HasSubstr("--predicted-is")));
  EXPECT_DOUBLE_EQ(by_name(score(untold))["dice"], 2.0 / 30);
  const Comparison told = compare_masks({tube(20, 0), Kind::centerline}, {tube(20, 3)}, kGrid);
  EXPECT_THAT(told.warnings, IsEmpty());
  EXPECT_THAT(by_name(score(told))["dice"], IsNan());
}

TEST(Region, HidesWhatIsNotAnnotatedAndFavoursNeitherSideAtItsBorder) {
  const auto in_cube = [](Point p) { return p[1] > 12 && p[2] >= 10 && p[2] < 30; };
  const Tensor predicted = where([](Point p) { return in_tube(p, 20, 3) || in_tube(p, 5, 2); });
  for (const double radius : {3, 0}) {
    const Tensor truth = where([&](Point p) { return in_tube(p, 20, radius) && in_cube(p); });
    EXPECT_EQ(scores_of(predicted, truth, where(in_cube)).at("ascd_mm"), 0);
    EXPECT_EQ(scores_of(predicted, truth, where(in_cube)).at("betti0_error"), 0);
    EXPECT_EQ(scores_of(predicted, truth).at("betti0_error"), 1);
  }
}

TEST(Radius, IsWithinAQuarterVoxelOnObliqueTubes) {
  const io::Grid grid{kGrid.size, io::Affine::scaling({0.45, 0.45, 0.7})};
  for (const double radius : {0.5, 0.8, 1.2, 2.5}) {
    const Tensor lumen = where([=](Point p) {
      const double x = 0.45 * p[2] - 9, y = 0.45 * p[1] - 9, z = 0.7 * p[0] - 7;
      const double along = (6 * x + 3 * y + 2 * z) / 7;
      return x * x + y * y + z * z - along * along <= radius * radius;
    });
    const Points centerline = voxel_centres(kernels::thin_lee(lumen), grid);
    EXPECT_NEAR(mean(radii_along(centerline, lumen, grid)), radius, 0.45 / 4);
  }
}

TEST(Groups, ByRadiusShowThatOnlyTheThinVesselIsMissed) {
  const auto wide = [](Point p) { return in_tube(p, 18, 1.5) || in_tube(p, 30, 4); };
  const Tensor truth = where([&](Point p) { return wide(p) || in_tube(p, 5, 0); });
  const Scores scores = score(compare_masks({where(wide)}, {truth}, kGrid), {{1}, true, {}});
  EXPECT_EQ(by_name(scores, "radius up to 0.6 mm").at("true_points"), 40);
  EXPECT_EQ(by_name(scores, "radius up to 0.6 mm").at("recall_1.0"), 0);
  EXPECT_EQ(by_name(scores, "radius 0.6 to 1.0 mm").at("ov_1.0"), 1);
  EXPECT_EQ(by_name(scores, "radius above 1.0 mm").at("ov_1.0"), 1);
  EXPECT_THAT(test::error_of([] { score(of_lines(line(3, 9), line(3, 9)), {{1}, true, {}}); }),
              HasSubstr("no radius"));
}

TEST(Groups, ByTerritoryFindNeighboursAcrossTheirBorders) {
  Mask labels = Mask::solid(kExtent);
  for (const Point p : labels.points()) labels.voxels[labels.index(p)] = p[2] < 10 ? 1 : 2;
  const ScoreOptions options{{1}, false, {{"near", {1}}, {"far", {2}}, {"absent", {3}}}};
  const Scores scores =
      score(of_lines(line(3, 10), line(3, 20)), options, labels.on(Device::cpu()));
  EXPECT_EQ(by_name(scores, "near").at("recall_1.0"), 1);
  EXPECT_EQ(by_name(scores, "far").at("recall_1.0"), 0.1);
  EXPECT_EQ(by_name(scores, "far").at("acd_truth_mm"), 2.75);
  EXPECT_THAT(by_name(scores, "absent").at("recall_1.0"), IsNan());
}

TEST(EvaluationPicture, HasGreenFoundBlueFalseAndRedMissed) {
  const auto colours = [](const Points& predicted) {
    const io::Picture picture = picture_of(of_lines(predicted, line(3, 20)), 1);
    std::set<io::Colour> found(picture.pixels.begin(), picture.pixels.end());
    found.erase({0, 0, 0});
    return found;
  };
  EXPECT_EQ(colours(line(3, 20)), std::set{kFound});
  EXPECT_EQ(colours(line(3, 10)), (std::set{kFound, kMissed}));
  EXPECT_EQ(colours(line(3, 30)), (std::set{kFound, kFalse}));
  EXPECT_EQ(colours({}), std::set{kMissed});
}

TEST(Projections, PutRightFrontAndTopAtTheUpperLeftOfEachView) {
  Projections views({{0, 0, 0}, {50, 50, 50}}, 1);
  views.draw({{45, 45, 45}, {1e30, -1e30, 1e30}}, kFound);
  const auto& [width, height, pixels] = views.picture();
  ASSERT_EQ(width, 3 * height);
  std::set<int> views_with_dot;
  for (int i = 0; i < width * height; ++i) {
    if (pixels[i] != kFound) continue;
    views_with_dot.insert(i % width / height);
    EXPECT_LT(std::max(i % height, i / width), height / 4);
  }
  EXPECT_THAT(views_with_dot, ElementsAre(0, 1, 2));
}

}  // namespace
}  // namespace dtunet::vessel::evaluation
