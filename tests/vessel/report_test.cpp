#include "vessel/report/report.hpp"

#include <cmath>
#include <cstdlib>
#include <fstream>

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "kernels/topology/components.hpp"
#include "kernels/volume/maps.hpp"
#include "tests/support/support.hpp"
#include "vessel/geometry/orientation.hpp"
#include "vessel/report/inside_head.hpp"
#include "vessel/report/mip.hpp"

namespace dtunet::vessel {
namespace {

using Json = nlohmann::json;
using testing::HasSubstr;
using testing::Not;

/// A synthetic volume whose voxels are `value` of their place in the world.
template <class T>
Tensor sampled(const io::Grid& grid, const std::function<T(const io::Point&)>& value) {
  std::vector<T> voxels;
  for (int k = 0; k < grid.size[2]; ++k) {
    for (int j = 0; j < grid.size[1]; ++j) {
      for (int i = 0; i < grid.size[0]; ++i)
        voxels.push_back(value(grid.to_world({1.0 * i, 1.0 * j, 1.0 * k})));
    }
  }
  return Tensor::from(voxels, grid.shape());
}

bool within(double mm, const io::Point& a, const io::Point& b) {
  return std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]) <= mm;
}

/// About 40 mm a side around the origin, turned about the world's x and then its z.
io::Grid turned_grid(double about_x, double about_z) {
  const double a = std::cos(about_x), b = std::sin(about_x);
  const double c = std::cos(about_z), d = std::sin(about_z);
  return {{80, 66, 44},
          io::Affine{{{{c, -d, 0, 0}, {d, c, 0, 0}, {0, 0, 1, 0}}}} *
              io::Affine{{{{1, 0, 0, 0}, {0, a, -b, 0}, {0, b, a, 0}}}} *
              io::Affine{{{{0.5, 0, 0, -20}, {0, 0.6, 0, -20}, {0, 0, 0.9, -20}}}}};
}

constexpr io::Point kBall{9, -6, 3};
constexpr double kBallMm = 4;
constexpr io::Point kBone{-8, 8, -8};

/// A ball of contrast in tissue, with bone and NaN beside it.
struct Scene {
  explicit Scene(const io::Grid& on)
      : grid(on),
        image(sampled<float>(on,
                             [](const io::Point& at) {
                               if (within(2, at, {9, 6, 3})) return std::nanf("");
                               if (within(3, at, kBone)) return 1500.0F;
                               return within(kBallMm, at, kBall) ? 300.0F : 40.0F;
                             })),
        shown(sampled<uint8_t>(on, [](const io::Point& at) { return !within(4, at, kBone); })),
        lumen(
            sampled<uint8_t>(on, [](const io::Point& at) { return within(kBallMm, at, kBall); })) {}

  io::Grid grid;
  Tensor image;
  Tensor shown;
  Tensor lumen;
  Frame frame{{{-20, -15, -18}, {20, 15, 18}}, 1, 120};

  /// The world's point under a pixel, level with `like`.
  io::Point under(int view, int pixel, io::Point like) const {
    const auto [across, down] = kViews[view];
    const auto [row, column] = std::div(pixel, frame.pixels[across]);
    like[across] = frame.high[across] - (column + 0.5) / frame.pixels_per_mm;
    like[down] = frame.high[down] - (row + 0.5) / frame.pixels_per_mm;
    return like;
  }

  /// Every picture is `grey` inside the ball's outline and black outside, to within a voxel.
  void expect_ball(const std::array<io::Picture, 3>& pictures, int grey) const {
    for (int view = 0; view < 3; ++view) {
      int right = 0;
      int wrong = 0;
      for (int pixel = 0; pixel < std::ssize(pictures[view].pixels); ++pixel) {
        const io::Point at = under(view, pixel, kBall);
        const int got = pictures[view].pixels[pixel][0];
        if (within(kBallMm - 1.2, at, kBall)) ++(got == grey ? right : wrong);
        if (!within(kBallMm + 1.2, at, kBall)) wrong += got != 0;
      }
      EXPECT_GT(right, 100) << view;
      EXPECT_EQ(wrong, 0) << view;
    }
  }
};

TEST(MaxIntensityProjections, ShowABallRoundAndInItsPlaceOnObliqueGrids) {
  for (const auto [about_x, about_z] : {std::array{0.0, 0.0}, {0.3, 0.0}, {-0.5, 0.785}}) {
    SCOPED_TRACE(about_x);
    const Scene scene(turned_grid(about_x, about_z));
    const auto& [grid, image, shown, lumen, frame] = scene;
    scene.expect_ball(max_intensity_projections(frame, grid, image, shown, lumen), 255);
    scene.expect_ball(max_intensity_projections(frame, grid, {}, {}, lumen), 102);
  }
}

TEST(MaxIntensityProjections, AreTheSameInEveryAxisOrder) {
  const Scene scene(turned_grid(0, 0));
  for (const kernels::AxisMap& map : kernels::AxisMap::all()) {
    scene.expect_ball(max_intensity_projections(scene.frame, permuted(scene.grid, map),
                                                kernels::permute(scene.image, map),
                                                kernels::permute(scene.shown, map),
                                                kernels::permute(scene.lumen, map)),
                      255);
  }
}

TEST(MaxIntensityProjections, ShowBoneWithoutAMaskButKeepTheVesselsWhite) {
  const Scene scene(turned_grid(0, 0));
  const io::Picture axial =
      max_intensity_projections(scene.frame, scene.grid, scene.image, {}, scene.lumen)[0];
  for (const io::Point& centre : {kBall, kBone}) {
    std::vector<int> greys;
    for (int pixel = 0; pixel < std::ssize(axial.pixels); ++pixel) {
      if (within(1, scene.under(0, pixel, centre), centre)) greys.push_back(axial.pixels[pixel][0]);
    }
    EXPECT_THAT(greys, testing::AllOf(Not(testing::IsEmpty()), testing::Each(255)));
  }
}

TEST(InsideHead, HoldsTheBrainAndNothingOfTheFace) {
  // A ball with a dark skull. Its nose touches the border, and the scan ends in its lower half.
  const io::Grid grid{{90, 94, 60}, {{{{2, 0, 0, -90}, {0, 2, 0, -90}, {0, 0, 2, -30}}}}};
  const auto is_head = [](const io::Point& at, double depth) {
    return within(75 - depth, at, {}) || within(16 - depth, at, {0, 80, 0});
  };
  for (const auto [air, skull, tissue] :
       {std::array{-1000.0F, 900.0F, 35.0F}, {9.0F, 12.0F, 110.0F}}) {
    const std::array values{air, skull, tissue};
    const Tensor scan = sampled<float>(grid, [&](const io::Point& at) {
      const bool is_skull = within(69, at, {}) && !within(62, at, {});
      return values[!is_head(at, 0) ? 0
                    : is_skull      ? 1
                                    : 2] +
             static_cast<float>(4 * std::sin(at[0]));
    });
    const Tensor inside = inside_head(scan, grid);
    const Tensor brain =
        sampled<uint8_t>(grid, [](const io::Point& at) { return within(55, at, {}); });
    const Tensor deep =
        sampled<uint8_t>(grid, [](const io::Point& at) { return within(69, at, {}); });
    EXPECT_EQ(kernels::count_foreground(kernels::logical_and_not(brain, inside)), 0) << air;
    EXPECT_EQ(kernels::count_foreground(kernels::logical_and_not(inside, deep)), 0) << air;
  }
}

/// Adds a branch of its own that runs obliquely through `middle`.
Branch& add_branch(Graph& graph, const io::Point& middle, double length_mm, double radius_mm) {
  Branch branch{.from = {graph.nodes.size()},
                .to = {graph.nodes.size() + 1},
                .path = {},
                .length_mm = length_mm,
                .radius_mm = radius_mm,
                .least_radius_mm = radius_mm - 0.1,
                .greatest_radius_mm = radius_mm + 0.1,
                .tortuosity = 1};
  for (int step = -5; step <= 5; ++step) {
    const double mm = step * length_mm / 10 / std::sqrt(3);
    branch.path.points.push_back({middle[0] + mm, middle[1] - mm, middle[2] + mm});
    branch.path.radii_mm.push_back(radius_mm);
  }
  const int component = static_cast<int>(graph.branches.size());
  graph.nodes.push_back({branch.path.points.front(), radius_mm, 1, component});
  graph.nodes.push_back({branch.path.points.back(), radius_mm, 1, component});
  return graph.branches.emplace_back(branch);
}

Graph crowded_graph() {
  Graph graph;
  for (int i = 0; i < 50'000; ++i)
    add_branch(graph, {15 * std::sin(i), 15 * std::sin(1.3 * i), 15 * std::sin(1.7 * i)},
               1 + i / 1e4, 0.2);
  return graph;
}

class Report : public testing::Test {
 protected:
  /// Without noise, the tissue would be taken for padding.
  Report() {
    for (int at = 0; float& value : scene.image.span<float>())
      value += std::sin(static_cast<float>(at++));
  }

  Scene scene{turned_grid(0.3, 0.2)};
  ReportInput input{"case", scene.grid, scene.image, scene.shown, scene.lumen};
};

TEST_F(Report, NamesNoAddressAndSaysWhatItIsNot) {
  const std::string html = report_html(input, {});
  EXPECT_THAT(html, HasSubstr("not a medical device"));
  EXPECT_THAT(html, HasSubstr("default-src 'none'"));
  EXPECT_THAT(html, Not(HasSubstr("://")));
}

TEST_F(Report, HoldsNoMarkupOrInvalidBytesOfTheUser) {
  input.name = "<b>=1+1</script><!--\xff";
  const std::string html = report_html(input, {});
  for (const char* raw : {"<b>", "1</script>", "<!--", "\xff"})
    EXPECT_THAT(html, Not(HasSubstr(raw)));
}

TEST_F(Report, IsTheSameWhateverLiesOnTheSkin) {
  const io::Grid grid{{50, 50, 50}, {{{{3, 0, 0, -75}, {0, 3, 0, -75}, {0, 0, 3, -75}}}}};
  const auto page_with = [&](float mole, float vessel) {
    const Tensor scan = sampled<float>(grid, [&](const io::Point& at) {
      if (within(6, at, {0, 56, 0})) return mole;
      return within(6, at, {}) ? vessel : within(60, at, {}) ? 100.0F : 5.0F;
    });
    const Tensor lumen =
        sampled<uint8_t>(grid, [](const io::Point& at) { return within(4, at, {}); });
    return report_html({"case", grid, scan, {}, lumen}, {});
  };
  EXPECT_TRUE(page_with(300, 400) == page_with(900, 400));
  EXPECT_FALSE(page_with(300, 400) == page_with(300, 50));
}

TEST_F(Report, StaysSmallWithFiftyThousandBranches) {
  EXPECT_LT(report_html(input, crowded_graph()).size(), 5'000'000);
}

TEST_F(Report, RefusesAVolumeOffItsGrid) {
  input.shown = Tensor::zeros({2, 2, 2}, DType::u8);
  EXPECT_THAT(test::error_of([&] { report_html(input, {}); }), HasSubstr("shown"));
}

class ReportInBrowser : public Report {
 protected:
  void SetUp() override {
    if (std::system("command -v chromium >/dev/null") != 0)
      GTEST_SKIP() << "no chromium on the PATH";
  }

  /// What use_report.js saw. Anything on the console, such as a blocked request, is a failure.
  Json use(const Graph& graph) const {
    const test::TempFolder folder;
    std::ofstream(folder / "report.html")
        << report_html(input, graph) << "<script>"
        << std::ifstream(test::fixture("use_report.js")).rdbuf() << "</script>";
    // Its sandbox does not start as root, and it is kept from the desktop and its own servers.
    const std::string line = fmt::format(
        "cd '{}' && HOME=$PWD DBUS_SYSTEM_BUS_ADDRESS=disabled: DBUS_SESSION_BUS_ADDRESS=disabled: "
        "timeout 120 chromium --headless --no-sandbox --disable-gpu "
        "--disable-background-networking --host-resolver-rules='MAP * ~NOTFOUND' "
        "--user-data-dir=profile --window-size=1400,1200 --enable-logging=stderr --dump-dom "
        "report.html >dom 2>log",
        folder.path().string());
    EXPECT_EQ(std::system(line.c_str()), 0);
    const io::MappedFile log(folder / "log");
    EXPECT_THAT(io::text_of(log.bytes()), Not(HasSubstr(":CONSOLE")));
    const io::MappedFile file(folder / "dom");
    const std::string_view dom = io::text_of(file.bytes());
    const std::string_view result = dom.substr(dom.rfind("id=\"seen\""));
    Json seen =
        Json::parse(result.begin() + result.find('{'), result.begin() + result.rfind('}') + 1);
    EXPECT_EQ(seen["requests"], Json::array());
    return seen;
  }

  /// Both are the middle of something in each of the three projections.
  static void expect_same_places(const Json& got, const Json& want) {
    for (int view = 0; view < 3; ++view) {
      for (int axis = 0; axis < 2; ++axis)
        EXPECT_NEAR(got[view][axis], want[view][axis], 0.005) << view;
    }
  }
};

TEST_F(ReportInBrowser, DrawsCenterlinesOverTheirVessel) {
  Graph graph;
  add_branch(graph, kBall, 6, 1);
  const Json seen = use(graph);
  expect_same_places(seen["centerlines"], seen["lumens"]);
  EXPECT_EQ(seen["labels"], Json({"RLAP", "RLSI", "APSI"}));
  // The ball lies to the right, behind and above.
  EXPECT_LT(seen["lumens"][0][0], 0.45);
  EXPECT_GT(seen["lumens"][0][1], 0.55);
  EXPECT_LT(seen["lumens"][1][1], 0.45);
  EXPECT_GT(seen["lumens"][2][0], 0.55);
  EXPECT_FALSE(seen["solid"].is_null());
  EXPECT_EQ(seen["moves"],
            Json({{"hover", false}, {"drag", true}, {"pinch", true}, {"key", true}}));
}

TEST_F(ReportInBrowser, SortsSelectsAndKeepsTextAsText) {
  const std::string odd = "<b>=1+1</script><!--{data}&amp;";
  input.name = odd + "\xff";
  input.facts = {{odd, odd}};
  input.warnings = {odd};
  Graph graph;
  add_branch(graph, {-10, 10, -10}, 9, 1.25).territory = odd + " left";
  add_branch(graph, {-10, -10, 10}, 12, 0.85).territory = odd + " right";
  Branch& thinnest = add_branch(graph, kBall, 6, 0.3);
  thinnest.territory = odd + " left";
  thinnest.to.angle_degrees = 41.7;
  thinnest.too_thin = thinnest.bridged = true;
  const Json seen = use(graph);

  EXPECT_EQ(seen["name"], odd + "\uFFFD");
  EXPECT_EQ(seen["warnings"], Json::array({odd}));
  EXPECT_EQ(std::ranges::count(seen["facts"], Json(odd)), 2);
  EXPECT_EQ(seen["territories"], Json::array({odd + " left", odd + " right"}));
  EXPECT_EQ(seen["sides"], Json({"hemisphere", "15", "12", "1.25", odd, "15", "12", "1.25"}));
  EXPECT_EQ(seen["boldElements"], 0);
  EXPECT_EQ(seen["totals"], Json({"27 mm", "0.86 mm", "3", "0", "6", "0", "3", "1"}));
  EXPECT_EQ(seen["bars"], Json({"Radius 0.3 to 0.35 mm: 6.0 mm", "Radius 0.85 to 0.9 mm: 12.0 mm",
                                "Radius 1.25 mm and more: 9.0 mm"}));

  EXPECT_EQ(seen["byLength"], Json({"1", "0", "2"}));
  EXPECT_EQ(seen["byRadius"], Json({"0", "1", "2"}));
  EXPECT_EQ(seen["byRadiusReversed"], Json({"2", "1", "0"}));
  EXPECT_EQ(seen["selected"], Json({"2", "6.00", "0.30", "0.20", "0.40", "1.00", "", "42",
                                    odd + " left", "thin, bridged"}));
  EXPECT_EQ(seen["markedAtFirst"], Json({nullptr, nullptr, nullptr, nullptr}));
  expect_same_places(seen["marked"], seen["lumens"]);
  EXPECT_EQ(seen["afterEscape"], Json::array());
  EXPECT_EQ(seen["clicked"], Json({"2", "2", "2", "2"}));
}

TEST_F(ReportInBrowser, ShowsAnEmptyMask) {
  input = {
      .name = "empty", .grid = scene.grid, .lumen = Tensor::zeros(scene.grid.shape(), DType::u8)};
  const Json seen = use({});
  EXPECT_EQ(seen["totals"], Json({"0 mm", "–", "0", "0", "0", "0", "0"}));
  EXPECT_EQ(seen["rowsShown"], "There are none");
  EXPECT_EQ(seen["lumens"], Json({nullptr, nullptr, nullptr}));
}

TEST_F(ReportInBrowser, ShowsFiftyThousandBranches) {
  const Json seen = use(crowded_graph());
  EXPECT_EQ(seen["rowsShown"], "Rows 1 to 16 of 50,000");
  EXPECT_GE(std::stoi(seen["byLength"][0].get<std::string>()), 49'900);
}

}  // namespace
}  // namespace dtunet::vessel
