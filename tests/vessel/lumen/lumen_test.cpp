#include "vessel/lumen/lumen.hpp"

#include <random>

#include <gmock/gmock.h>
#include <omp.h>

#include "kernels/topology/components.hpp"
#include "kernels/volume/maps.hpp"
#include "tensor/error.hpp"
#include "tests/support/support.hpp"
#include "tests/vessel/lumen/phantoms.hpp"
#include "vessel/geometry/tubes.hpp"
#include "vessel/lumen/annotation.hpp"
#include "vessel/lumen/polar_cut.hpp"

namespace dtunet::vessel {
namespace {

using kernels::count_foreground;
using test::Hardship;
using test::LumenPhantom;
using test::LumenPhantomOptions;
using test::LumenScore;

Tensor lumen_of(const LumenPhantom& phantom) {
  return generate_lumen(phantom.scan, phantom.grid, {phantom.line}).mask;
}

double dice(const Tensor& a, const Tensor& b) {
  return 2.0 * count_foreground(kernels::logical_and(a, b)) /
         (count_foreground(a) + count_foreground(b));
}

/// The mean and the worst of several scores, as cells of a table.
std::string cells(const std::vector<LumenScore>& scores) {
  LumenScore mean;
  LumenScore worst{1, 0};
  for (const auto& [overlap, error] : scores) {
    mean = {mean.dice + overlap / scores.size(), mean.radius_error + error / scores.size()};
    worst = {std::min(worst.dice, overlap), std::max(worst.radius_error, error)};
  }
  return fmt::format("{:.3f} ({:.3f}) | {:.2f} ({:.2f})", mean.dice, worst.dice, mean.radius_error,
                     worst.radius_error);
}

/// Each prints its row of the table in docs/lumen.md.
void expect_to_cope_with(Hardship hardship, const std::string& name) {
  const char* asked = std::getenv("DTUNET_LUMEN_PHANTOMS");
  std::vector<LumenScore> ours;
  std::vector<LumenScore> thresholded;
  for (int seed = 0; seed < (asked != nullptr ? std::stoi(asked) : 4); ++seed) {
    const LumenPhantom phantom(LumenPhantomOptions::drawn(hardship, seed));
    const GeneratedLumen found = generate_lumen(phantom.scan, phantom.grid, {phantom.line});
    EXPECT_FALSE(found.doubt()) << seed;
    ours.push_back(phantom.score(found.mask));
    thresholded.push_back(phantom.score(phantom.half_maximum()));
    EXPECT_GE(ours.back().dice, 0.85) << seed;
    EXPECT_LT(ours.back().radius_error, 0.5) << seed;
  }
  fmt::print("| {} | {} | {} |\n", name, cells(ours), cells(thresholded));
}

TEST(LumenPhantoms, Taper) { expect_to_cope_with(Hardship::taper, "Taper"); }
TEST(LumenPhantoms, Stenosis) { expect_to_cope_with(Hardship::stenosis, "Stenosis"); }
TEST(LumenPhantoms, Fading) { expect_to_cope_with(Hardship::fading, "Fading contrast"); }
TEST(LumenPhantoms, Touching) { expect_to_cope_with(Hardship::touching, "Touching vessel"); }
TEST(LumenPhantoms, Bone) { expect_to_cope_with(Hardship::bone, "Bone alongside"); }
TEST(LumenPhantoms, OffCentre) { expect_to_cope_with(Hardship::off_centre, "Line off centre"); }
TEST(LumenPhantoms, Oval) { expect_to_cope_with(Hardship::oval, "Oval"); }

TEST(Lumen, FindsRadiiFromHalfAVoxelToFifteen) {
  for (const double radius : {0.5, 1.0, 15.0}) {
    const LumenPhantom phantom({.radius = radius});
    EXPECT_LT(phantom.score(lumen_of(phantom)).radius_error, 0.5) << radius;
  }
}

TEST(Lumen, TellsAThinVesselByItsDimness) {
  const LumenPhantom phantom({.hardship = Hardship::taper, .radius = 1.2, .blur = 0.7, .noise = 5});
  EXPECT_GT(phantom.score(lumen_of(phantom)).dice, 0.93);
}

/// Tubes of 400 on 100, with no blur.
struct Tubes {
  explicit Tubes(const std::vector<io::Polyline>& lines)
      : lumen(draw_tubes(lines, grid)), scan(Tensor::empty(grid.shape(), DType::f32)) {
    std::ranges::transform(lumen.span<uint8_t>(), scan.data<float>(),
                           [](uint8_t inside) { return inside != 0 ? 400.0F : 100.0F; });
  }

  io::Grid grid{{40, 40, 40}, {}};
  Tensor lumen;
  Tensor scan;
};

std::vector<io::Polyline> fork() {
  return {{{{20, 20, 6}, {20, 20, 20}}, {4, 4}},
          {{{20, 20, 20}, {10, 22, 33}}, {3, 3}},
          {{{20, 20, 20}, {31, 16, 32}}, {2, 2}}};
}

TEST(Lumen, ClosesJunctionsAndEndsWithAnyNumberOfThreads) {
  const Tubes tubes(fork());
  const int threads = omp_get_max_threads();
  set_cpu_threads(1);
  const Tensor alone = generate_lumen(tubes.scan, tubes.grid, fork()).mask;
  set_cpu_threads(3);
  const Tensor together = generate_lumen(tubes.scan, tubes.grid, fork()).mask;
  set_cpu_threads(threads);
  EXPECT_EQ(alone.to_vector<uint8_t>(), together.to_vector<uint8_t>());
  EXPECT_GT(dice(alone, tubes.lumen), 0.93);
  EXPECT_EQ(kernels::count_components(alone), 1);
  EXPECT_EQ(kernels::count_cavities(alone), 0);
}

TEST(Lumen, TakesThickAndDottedMasks) {
  const Tubes tubes(fork());
  std::vector<io::Polyline> thick = fork();
  for (io::Polyline& line : thick) line.radii_mm = {1.1, 1.1};
  const Tensor dotted = draw_centerlines(fork(), tubes.grid);
  for (int64_t slice = 0; slice < 40; ++slice)
    if (slice % 3 != 0) std::ranges::fill(dotted.slice(slice, slice + 1).span<uint8_t>(), 0);
  for (const Tensor& mask : {draw_tubes(thick, tubes.grid), dotted}) {
    const std::vector<io::Polyline> lines = lines_of_mask(mask, tubes.grid);
    EXPECT_LE(lines.size(), 4);
    EXPECT_GT(dice(generate_lumen(tubes.scan, tubes.grid, lines).mask, tubes.lumen), 0.9);
  }
}

TEST(Lumen, MakesABallOfAPoint) {
  const std::vector<io::Polyline> point{{{{20, 20, 20}}, {4.5}}};
  const Tubes ball(point);
  EXPECT_GT(dice(generate_lumen(ball.scan, ball.grid, point).mask, ball.lumen), 0.9);
}

TEST(Lumen, KeepsToLinesThatLieInNoVesselAndSaysSo) {
  const Tubes tubes(fork());
  const std::vector<io::Polyline> astray{{{{3, 3, -500}, {3, 3, 500}}}, {{{-90, 0, 0}}}, {}};
  const GeneratedLumen found = generate_lumen(tubes.scan, tubes.grid, astray);
  EXPECT_EQ(count_foreground(found.mask), 40);
  EXPECT_THAT(found.doubt(), testing::Optional(testing::HasSubstr("only 0 %")));
  EXPECT_FALSE(generate_lumen(tubes.scan, tubes.grid, fork()).doubt());
  EXPECT_EQ(count_foreground(generate_lumen(tubes.scan, tubes.grid, {}).mask), 0);
}

TEST(Lumen, DoubtsLinesThroughNoise) {
  const Tubes tubes(fork());
  for (int seed = 0; seed < 8; ++seed) {
    std::mt19937 bits(seed);
    std::normal_distribution<float> noise(100, 20);
    const std::span<float> voxels = tubes.scan.span<float>();
    std::ranges::generate(voxels, [&] { return noise(bits); });
    // Neighbours share their noise, as in a scan.
    for (const size_t stride : {1, 1, 40, 40, 1600, 1600})
      for (size_t i = 0; i + stride < voxels.size(); ++i)
        voxels[i] = (voxels[i] + voxels[i + stride]) / 2;
    EXPECT_TRUE(generate_lumen(tubes.scan, tubes.grid, fork()).doubt()) << seed;
  }
}

TEST(Lumen, TakesNotANumberAsBackgroundAndRefusesItAsAPoint) {
  const Tubes tubes(fork());
  std::ranges::fill(tubes.scan.slice(0, 1).span<float>(), NAN);
  std::ranges::fill(tubes.scan.slice(38, 40).span<float>(), INFINITY);
  EXPECT_GT(dice(generate_lumen(tubes.scan, tubes.grid, fork()).mask, tubes.lumen), 0.93);
  EXPECT_THAT(test::error_of([&] { generate_lumen(tubes.scan, tubes.grid, {{{{1, NAN, 1}}}}); }),
              testing::HasSubstr("no finite place"));
}

TEST(PolarCut, OverrulesSpecksAndKeepsAStar) {
  lumen::Polar evidence{};
  for (auto& ray : evidence) {
    for (int ring = 0; ring < lumen::kCutRings; ++ring) ray[ring] = ring < 6 ? 0.5 : -0.5;
  }
  evidence[3][2] = -0.5;
  evidence[3][10] = 0.5;
  evidence[8][6] = 0.1;
  EXPECT_THAT(lumen::polar_cut(evidence, {}), testing::Each(6));
}

}  // namespace
}  // namespace dtunet::vessel
