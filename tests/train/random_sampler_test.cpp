#include <set>

#include <gmock/gmock.h>

#include "kernels/skeleton/soft.hpp"
#include "kernels/topology/thinning.hpp"
#include "tests/kernels/topology/masks.hpp"
#include "tests/support/numbers.hpp"
#include "tests/support/support.hpp"
#include "tests/train/toy_dataset.hpp"
#include "train/sampling/random_patches.hpp"
#include "train/sampling/sampler.hpp"

namespace dtunet::train {
namespace {

using kernels::Extent;
using test::Mask;
using test::Point;

constexpr Extent kCube{24, 24, 24};

/// A tilted ring through the middle of a cube, and small enough to stay in it however it is turned.
Mask ring(double thickness) {
  return Mask::where(kCube, [=](Point p) {
    const double x = p[2] - 12.0;
    return std::hypot(std::hypot(p[1] - 12.0, x) - 5, p[0] - 12 - 0.3 * x) < thickness;
  });
}

Mask sample_of(const Tensor& masks, int64_t n = 0) {
  return Mask::of(masks.slice(n, n + 1).reshape(Extent::of(masks).shape()));
}

class RandomSampling : public test::OnEachDevice {
 protected:
  RandomSampling() {
    settings.window = {24, 24, 24};
    settings.spacing_mm.reset();
    settings.intensity = {models::IntensityScaling::Kind::z_score, 0, 0};
  }

  /// The image is 500 in the lumen and about 100 outside.
  void add_case(const Mask& lumen, const Mask* centerline = nullptr) {
    const auto [d, h, w] = lumen.extent;
    const io::Grid grid{{w, h, d}, io::Affine::scaling({0.5, 0.5, 0.5})};
    const auto written = [&](const std::string& kind, const Tensor& voxels) {
      auto path = folder / (kind + std::to_string(cases.size()) + ".nii");
      test::write_volume(path, voxels, grid);
      return path;
    };
    std::vector<float> image(lumen.voxels.size());
    for (size_t i = 0; i < image.size(); ++i) {
      image[i] = lumen.voxels[i] != 0 ? 500 : 100 + kernels::random_unit(0, i);
    }
    Case files{"case",
               written("image", Tensor::from(image, grid.shape())),
               written("label", lumen.on(Device::cpu())),
               {},
               {}};
    if (centerline != nullptr) files.centerline = written("line", centerline->on(Device::cpu()));
    cases.push_back(files);
  }

  Sampler sampler(SamplerOptions options, Augmentation kind = Augmentation::nnunet) const {
    options.augmentation = kind;
    options.elastic = 0;
    options.device = device();
    options.scratch = folder / "scratch";
    return {cases, settings, options};
  }

  test::TempFolder folder;
  std::vector<Case> cases;
  models::Settings settings = models::Settings::defaults(models::Modality::mr);
};

TEST_P(RandomSampling, APatchDependsOnItsNumberAlone) {
  const Mask line = Mask::of(kernels::thin(ring(2).on(Device::cpu())));
  add_case(ring(2), &line);
  add_case(Mask::random({20, 30, 26}, 0.1, 1));
  settings.window = {12, 16, 16};
  Sampler alone = sampler({.batch = 4});
  Sampler last = sampler({.batch = 4, .rank = 3, .ranks = 4});
  for (int64_t step = 0; step < 30; ++step) {
    alone.draw(step);
    if (step % 3 == 1) continue;
    last.draw(step);
    EXPECT_EQ(alone.batch().image.slice(3, 4).to_vector<float>(),
              last.batch().image.to_vector<float>());
    for (const auto mask : {&Batch::lumen, &Batch::centerline, &Batch::region}) {
      EXPECT_EQ(sample_of(alone.batch().*mask, 3), sample_of(last.batch().*mask)) << step;
    }
  }
}

TEST_P(RandomSampling, ShowsZScoresAndPadsWithZeros) {
  const Mask lumen = ring(2);
  add_case(lumen);
  settings.window = {24, 24, 32};
  Sampler plain = sampler({.batch = 1, .flips = false}, Augmentation::none);
  plain.draw(1);
  const double share = static_cast<double>(lumen.count()) / kCube.voxels();
  const Mask patch = Mask::solid({24, 24, 32});
  std::vector<double> want(patch.voxels.size());
  for (const auto [z, y, x] : Mask::solid(kCube).points()) {
    want[patch.index({x, y, z})] = (lumen.has({z, y, x}) - share) / std::sqrt(share * (1 - share));
  }
  // The background's noise is half a percent of the deviation.
  EXPECT_LT(test::relative_error(test::values_of(plain.batch().image), want), 0.006);
}

TEST_P(RandomSampling, ThinsTheAugmentedLumenToOneWholeLine) {
  settings.window = {40, 40, 40};
  for (const double thickness : {2.2, 0.7}) {
    cases.clear();
    add_case(ring(thickness));
    Sampler all = sampler({.batch = 1});
    std::set<int64_t> volumes;
    for (int64_t step = 0; step < 40; ++step) {
      SCOPED_TRACE(step);
      all.draw(step);
      const Mask lumen = sample_of(all.batch().lumen);
      const Mask line = sample_of(all.batch().centerline);
      // A small volume lies in a corner of the patch, which may cut a magnified ring.
      if (lumen.placed({-1, -1, -1}, {38, 38, 38}).count() < lumen.count()) continue;
      volumes.insert(lumen.count());
      EXPECT_EQ(test::betti(line), (test::Betti{1, 1, 0}));
      EXPECT_EQ(test::components(lumen, 26).size(), 1);
      EXPECT_EQ(line, Mask::of(kernels::thin(line.on(Device::cpu()))));
      if (thickness > 1) {
        EXPECT_EQ(line, Mask::of(kernels::thin(lumen.on(Device::cpu()))));
      }
    }
    EXPECT_GT(volumes.size(), 5);
  }
}

TEST_P(RandomSampling, RunsAWideVesselsLineToThePatchsFaces) {
  add_case(Mask::where({48, 16, 16}, [](Point p) { return std::hypot(p[1] - 8, p[2] - 8) < 4.5; }));
  settings.window = {16, 16, 8};
  Sampler all = sampler({.batch = 1});
  int whole = 0;
  for (int64_t step = 0; step < 40; ++step) {
    all.draw(step);
    std::set<int64_t> slices;
    for (const Point p : sample_of(all.batch().centerline).points()) slices.insert(p[2]);
    whole += slices.size() == 8;
  }
  // The others lie at an end of the vessel.
  EXPECT_GT(whole, 25);
}

TEST_P(RandomSampling, KeepsAnAnnotatedCenterline) {
  // A straight line, which thinning this block would not give.
  const Mask line = Mask::where(kCube, [](Point p) { return p[0] == 12 && p[1] == p[2]; });
  const Mask slab = Mask::where(kCube, [](Point p) { return p[0] > 10 && p[0] < 20; });
  add_case(slab, &line);
  Sampler all = sampler({.batch = 1});
  for (int64_t step = 0; step < 20; ++step) {
    all.draw(step);
    const Mask got = sample_of(all.batch().centerline);
    const std::vector<Point> points = got.points();
    ASSERT_GT(points.size(), 5);
    EXPECT_EQ(test::betti(got), (test::Betti{1, 0, 0}));
    const Mask lumen = sample_of(all.batch().lumen);
    const Point middle = points[points.size() / 2];
    EXPECT_FALSE(lumen.has(test::operator+(middle, {0, 0, 4})) &&
                 lumen.has(test::operator+(middle, {0, 0, -4})))
        << "the line runs near the slab's surface";
  }
}

TEST_P(RandomSampling, WidensTheLineToATubeOrLeavesItOut) {
  add_case(ring(3));
  settings.window = {16, 16, 16};
  for (const Augmentation kind : {Augmentation::dtunet, Augmentation::nnunet}) {
    Sampler thin = sampler({.batch = 1}, kind);
    Sampler tube = sampler({.batch = 1, .line = LineTarget::tube}, kind);
    Sampler none = sampler({.batch = 1, .line = LineTarget::none}, kind);
    for (int64_t step = 0; step < 8; ++step) {
      for (Sampler* each : {&thin, &tube, &none}) each->draw(step);
      const Mask lumen = sample_of(thin.batch().lumen);
      Mask wide = sample_of(thin.batch().centerline);
      for (int twice = 0; twice < 2; ++twice) {
        wide = Mask::where(wide.extent, [&](Point p) {
          const auto near = [&](Point move) { return wide.has(test::operator+(p, move)); };
          return wide.has(p) || std::ranges::any_of(test::steps(6), near);
        });
      }
      // Nearer to a face, a line outside the patch counts too.
      const auto inner = [](const Mask& mask) { return mask.placed({-2, -2, -2}, {12, 12, 12}); };
      const Mask want =
          Mask::where(wide.extent, [&](Point p) { return wide.has(p) && lumen.has(p); });
      EXPECT_GT(inner(want).count(), 0);
      EXPECT_EQ(inner(sample_of(tube.batch().centerline)), inner(want));
      EXPECT_EQ(sample_of(none.batch().centerline).count(), 0);
      EXPECT_EQ(sample_of(none.batch().lumen), lumen);
    }
  }
}

TEST_P(RandomSampling, KeepsOneSliceInItsPlaneAndItsPaddingBlank) {
  add_case(ring(2).placed({-12, 0, 0}, {1, 24, 24}));
  settings.window = {24, 24, 8};
  Sampler all = sampler({.batch = 1, .flips = false});
  for (int64_t step = 0; step < 60; ++step) {
    all.draw(step);
    const Mask region = sample_of(all.batch().region);
    const std::vector<float> image = all.batch().image.to_vector<float>();
    EXPECT_GT(region.count(), 24 * 24 / 3);
    for (const Point p : Mask::solid(region.extent).points()) {
      ASSERT_TRUE(std::isfinite(image[region.index(p)]));
      ASSERT_TRUE(p[2] == 0 || (!region.has(p) && image[region.index(p)] == 0)) << step;
    }
  }
}

TEST_P(RandomSampling, PutsEveryThirdPatchOnAVessel) {
  add_case(Mask::where({40, 40, 40}, [](Point p) { return p == Point{1, 38, 20}; }));
  settings.window = {8, 8, 8};
  Sampler all = sampler({.batch = 2});
  int by_chance = 0;
  for (int64_t number = 0; number < 120; ++number) {
    all.draw(number / 2);
    const bool has_vessel = sample_of(all.batch().lumen, number % 2).count() > 0;
    EXPECT_TRUE(has_vessel || number % 3 != 0) << number;
    by_chance += has_vessel && number % 3 != 0;
  }
  EXPECT_LT(by_chance, 4);
}

TEST_P(RandomSampling, CountsTheSoftIterationsThatAnyPatchNeeds) {
  add_case(Mask::where(kCube, [](Point p) { return std::hypot(p[1] - 12, p[2] - 12) < 5.5; }));
  add_case(ring(2));
  EXPECT_EQ(sampler({}).soft_iterations(), 0);
  // The axis is six steps from the background.
  EXPECT_EQ(sampler({.measure_widest = true}, Augmentation::none).soft_iterations(), 5);
  Sampler all = sampler({.batch = 1, .line = LineTarget::none, .measure_widest = true});
  int most = 0;
  for (int64_t step = 0; step < 300; ++step) {
    all.draw(step);
    most = std::max(most, kernels::soft_iterations_for(all.batch().lumen.reshape(kCube.shape())));
  }
  EXPECT_GT(most, 5);
  EXPECT_THAT(all.soft_iterations() - most, testing::AnyOf(0, 1, 2));
}

TEST_P(RandomSampling, TellsWhatAVesselNeedsThatIsTooWideForThePatch) {
  add_case(Mask::where(kCube, [](Point p) { return p[1] < 20; }));
  const Sampler wide = sampler({.measure_widest = true}, Augmentation::none);
  EXPECT_EQ(wide.soft_iterations_needed(), 19);
  EXPECT_EQ(wide.soft_iterations(), wide.batch().image.size(1) / 2);
}

DTUNET_ON_EACH_DEVICE(RandomSampling);

TEST(RandomPatches, LieAnywhereInAScanOrOnItsRegion) {
  const Tensor lumen =
      Mask::where({4, 12, 30}, [](Point p) { return p[2] == 21; }).on(Device::cpu());
  const Tensor region =
      Mask::where({4, 12, 30}, [](Point p) { return p[2] > 18; }).on(Device::cpu());
  RandomPatches patches({8, 8, 8});
  EXPECT_FALSE(patches.add({{}, Tensor::zeros({4, 12, 30}, DType::u8), {}, {}}));
  EXPECT_TRUE(patches.add({{}, lumen, lumen, {}}));
  EXPECT_TRUE(patches.add({{}, lumen, lumen, region, true}));
  std::array<std::set<Point>, 2> corners;
  for (int number = 0; number < 6000; ++number) {
    const auto [stored_case, box, pivot] = patches.place(number, number);
    corners.at(stored_case).insert({box.z, box.y, box.x});
  }
  const auto starts_from = [](int64_t x) {
    const auto points = Mask::where({1, 5, 23}, [=](Point p) { return p[2] >= x; }).points();
    return std::set(points.begin(), points.end());
  };
  EXPECT_EQ(corners[0], starts_from(0));
  EXPECT_EQ(corners[1], starts_from(19));
}

}  // namespace
}  // namespace dtunet::train
