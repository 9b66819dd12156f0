#include <numbers>
#include <numeric>

#include <gmock/gmock.h>

#include "kernels/topology/components.hpp"
#include "kernels/volume/distance.hpp"
#include "kernels/volume/maps.hpp"
#include "kernels/volume/percentiles.hpp"
#include "tests/support/numbers.hpp"
#include "tests/support/support.hpp"
#include "train/phantom/head.hpp"
#include "train/phantom/patch.hpp"
#include "train/phantom/source.hpp"
#include "train/phantom/vessel.hpp"

namespace dtunet::train {
namespace {

using namespace kernels;

Phantom small(uint64_t seed) {
  return make_head_phantom({.size = {80, 96, 72}, .spacing = {0.9, 0.9, 1}, .seed = seed});
}

TEST(Phantom, DependsOnTheSeedAlone) {
  const Phantom first = small(1);
  EXPECT_EQ(first.image.to_vector<float>(), small(1).image.to_vector<float>());
  EXPECT_NE(first.lumen.to_vector<uint8_t>(), small(2).lumen.to_vector<uint8_t>());
}

TEST(Phantom, CenterlinesRunInBrightLumenFromTheNeck) {
  const Phantom head = small(0);
  const int64_t length = count_foreground(head.centerline);
  EXPECT_GT(length, 400);
  EXPECT_EQ(count_foreground(logical_and(head.centerline, head.lumen)), length);
  EXPECT_GT(percentiles(masked(head.image, head.centerline), {50}, 0)[0], 200);

  const Tensor inlets = Tensor::zeros(head.grid.shape(), DType::u8);
  inlets.slice(0, 1).copy_from(head.centerline.slice(0, 1));
  EXPECT_EQ(remove_small_components(inlets, 1).count, 2);
  EXPECT_EQ(count_foreground(components_touching(head.centerline, inlets, Connectivity::corners)),
            length);
}

TEST(Phantom, AVesselTouchesTheVault) {
  const Phantom head = small(0);
  const Tensor on_bone = logical_and_not(head.lumen, erode(head.cavity, 1));
  EXPECT_GT(count_foreground(on_bone.slice(36, 72)), 50);
}

TEST(Phantom, RefusesAFieldTooSmallOrTooLargeForAHead) {
  for (const PhantomOptions& options :
       {PhantomOptions{.size = {160, 192, 8}}, PhantomOptions{.spacing = {1, 1, 1e9}}}) {
    EXPECT_THAT(test::error_of([&] { make_head_phantom(options); }),
                testing::HasSubstr("does not suit a head"));
  }
}

class Painting : public test::OnEachDevice {
 protected:
  struct Painted {
    std::vector<double> image;
    std::vector<uint8_t> lumen;
    std::vector<uint8_t> centerline;
  };

  static Painted paint(const Scene& scene, Device on = device()) {
    const Tensor lumen = Tensor::empty(scene.extent.shape(), DType::u8, on);
    const Tensor line = Tensor::empty(scene.extent.shape(), DType::u8, on);
    const Tensor image = Painter(on, 1)(scene, {lumen, line});
    return {test::values_of(image), lumen.to_vector<uint8_t>(), line.to_vector<uint8_t>()};
  }

  /// Deep in a brain of value 0.
  Scene scene{{30, 33, 41}, {0.5, 0.5, 0.8}, 0.35F, {.cavity = {.radii = {999, 999, 999}}}};
};

TEST_P(Painting, ATubeHoldsItsVolumeOfContrastThroughBlurAndThickSlices) {
  const Vec from{6, 6, 7};
  const Vec to{14, 10, 16};
  Vessel{{{from, 2, 100}, {to, 2, 100}}}.add_to(scene);
  const double voxels = std::numbers::pi * (4 * (to - from).norm() + 4.0 / 3 * 8) / 0.2;
  scene.scanner = {.blur = {0.5, 0.9, 0.7}, .noise_blur = {0.4, 0.4, 0.4}, .slices = {1, 1, 0.5}};
  const Painted tube = paint(scene);
  EXPECT_NEAR(std::reduce(tube.image.begin(), tube.image.end()) / 100, voxels, 0.02 * voxels);
  EXPECT_NEAR(std::ranges::count(tube.lumen, 1), voxels, 0.02 * voxels);
  EXPECT_EQ(std::ranges::count(tube.centerline, 1), 17);  // 16 voxels along its longest axis
}

TEST_P(Painting, NoiseHasItsDeviationHoweverItIsBlurred) {
  for (const float sigma : {0.0F, 0.5F, 0.9F}) {
    scene.scanner = {.noise_blur = {sigma, sigma, sigma}, .noise = 20, .key = 1};
    const std::vector<double> noise = paint(scene).image;
    const double squares = std::inner_product(noise.begin(), noise.end(), noise.begin(), 0.0);
    EXPECT_NEAR(std::sqrt(squares / static_cast<double>(noise.size())), 20, 1.5) << sigma;
  }
}

TEST_P(Painting, RandomLumensAreWhatTheirStrokesCover) {
  int64_t covered = 0;
  for (uint64_t key = 0; key < 24; ++key) {
    scene =
        random_patch(key % 2 == 0 ? models::Modality::ct : models::Modality::mr, {17, 24, 30}, key)
            .scene;
    scene.scanner.blanked = {};
    scene.scanner.kept_beyond_cavity = kNever;
    for (Stroke& stroke : scene.strokes) stroke.ends_at_bone = false;
    scene.scanner.floor = -kNever;  // an image of zeros would have no relative error
    const Painted got = paint(scene);
    EXPECT_LT(test::relative_error(got.image, paint(scene, Device::cpu()).image), 1e-3);
    for (int at = 0; at < scene.extent.voxels(); ++at) {
      const auto [row, x] = std::div(at, 30);
      const auto [z, y] = std::div(row, 24);
      const Vec place =
          Vec{static_cast<float>(x), static_cast<float>(y), static_cast<float>(z)} * scene.spacing;
      const float bump =
          std::clamp(scene.anatomy.wall_bumps.at(Field::table().data(), place), -1.0F, 1.0F);
      float depth = -kNever;
      for (const Stroke& stroke : scene.strokes) {
        if (stroke.kind == Stroke::Kind::vessel)
          depth = std::max(depth, stroke.depth_at(place, bump, scene.least_labelled_radius));
      }
      if (std::abs(depth) < 1e-4) continue;
      ASSERT_EQ(got.lumen[at] != 0, depth > 0 || got.centerline[at] != 0) << key;
      covered += got.lumen[at];
    }
  }
  EXPECT_GT(covered, 1000);
}

TEST_P(Painting, OnARealBackgroundACanalClearsBoneAndASinusEndsAtIt) {
  // Bone fills the planes from 15 on.
  std::vector<float> hu(scene.extent.voxels(), 30);
  std::fill(hu.begin() + scene.extent.offset(15, 0, 0), hu.end(), 1200);
  scene.anatomy.skull = {.bone = 1000, .scalp = 50};
  Vessel{{{{-5, 4, 18}, 1.5F, 400}, {{25, 4, 18}, 1.5F, 400}}, 1.5F}.add_to(scene);
  Vessel{{{{-5, 12, 11}, 3, 300}, {{25, 12, 11}, 3, 300}}, 0, 0, true}.add_to(scene);
  scene.background.image = Tensor::from(hu, scene.extent.shape(), device());
  const Painted got = paint(scene);
  const auto expect_at = [&](int64_t z, int64_t y, double value, bool lumen) {
    EXPECT_NEAR(got.image[scene.extent.offset(z, y, 20)], value, 1) << z << ' ' << y;
    EXPECT_EQ(got.lumen[scene.extent.offset(z, y, 20)] != 0, lumen) << z << ' ' << y;
  };
  expect_at(3, 8, 30, false);
  expect_at(22, 8, 400, true);
  expect_at(22, 12, 50, false);
  expect_at(22, 20, 1200, false);
  expect_at(13, 24, 300, true);
  expect_at(16, 24, 1200, false);
}

TEST_P(Painting, APatchDependsOnItsPlaceInTheRunAlone) {
  models::Settings settings = models::Settings::defaults(models::Modality::ct);
  settings.window = {16, 24, 16};
  PhantomSource whole(settings, {.batch = 4, .device = device()});
  PhantomSource share(settings, {.batch = 4, .rank = 1, .ranks = 2, .device = device()});
  whole.draw(0);
  const std::vector<double> first = test::values_of(whole.batch().image);
  EXPECT_THAT(first, testing::Each(testing::AllOf(testing::Ge(0), testing::Le(1))));
  whole.draw(7);
  share.draw(7);
  EXPECT_NE(test::values_of(whole.batch().image), first);
  EXPECT_EQ(test::values_of(whole.batch().image.slice(2, 4)), test::values_of(share.batch().image));
}

DTUNET_ON_EACH_DEVICE(Painting);

}  // namespace
}  // namespace dtunet::train
