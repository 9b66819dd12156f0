#include "vessel/preprocess/brain_mask.hpp"

#include <cmath>

#include <gmock/gmock.h>

#include "io/volume/volume.hpp"
#include "kernels/topology/components.hpp"
#include "kernels/volume/crop.hpp"
#include "kernels/volume/distance.hpp"
#include "kernels/volume/maps.hpp"
#include "tests/support/numbers.hpp"
#include "tests/support/support.hpp"
#include "train/phantom/head.hpp"
#include "vessel/geometry/orientation.hpp"

namespace dtunet::vessel {
namespace {

using namespace kernels;
using train::Phantom;

/// The share of `part` that lies in `mask`.
double held(const Tensor& part, const Tensor& mask) {
  return static_cast<double>(count_foreground(logical_and(part, mask))) /
         static_cast<double>(count_foreground(part));
}

const Phantom& head() {
  static const Phantom phantom =
      train::make_head_phantom({.size = {128, 144, 112}, .spacing = {0.8, 0.8, 0.8}});
  return phantom;
}

Phantom cropped(const Phantom& whole, const Box& box) {
  return {crop(whole.image, box),
          crop(whole.lumen, box),
          {},
          crop(whole.cavity, box),
          {{box.extent.w, box.extent.h, box.extent.d}, whole.grid.to_world}};
}

/// A copy in which `paint(value, offset, z, y, x)` gives each voxel's intensity.
template <class Paint>
Phantom repainted(Phantom phantom, Paint paint) {
  phantom.image = phantom.image.clone();
  const Extent size = Extent::of(phantom.image);
  const std::span<float> image = phantom.image.span<float>();
  for (int64_t i = 0; i < size.voxels(); ++i) {
    image[i] = paint(image[i], i, i / (size.h * size.w), i / size.w % size.h, i % size.w);
  }
  return phantom;
}

class Masking : public test::OnEachDevice {
 protected:
  static Tensor mask_of(const Phantom& phantom, bool has_skull) {
    const BrainMask result = brain_mask(phantom.image.to(device()), phantom.grid);
    EXPECT_EQ(result.found_skull, has_skull);
    EXPECT_EQ(result.mask.device(), device());
    return result.mask.to(Device::cpu());
  }

  static void expect_cavity_and_vessels(const Phantom& phantom, double least_dice = 0.95) {
    const Tensor mask = mask_of(phantom, true);
    EXPECT_GT(test::dice(mask, phantom.cavity), least_dice);
    EXPECT_GT(held(phantom.lumen, mask), 0.99);
  }
};

TEST_P(Masking, KeepsCarotidsAndWallVesselsButNoBone) {
  expect_cavity_and_vessels(head());
  const Tensor mask = mask_of(head(), true);
  EXPECT_EQ(held(head().centerline, mask), 1);
  EXPECT_GT(held(logical_and_not(head().lumen, head().cavity), mask), 0.99) << "in the canals";
  EXPECT_GT(held(logical_and(logical_and_not(head().cavity, erode(head().cavity, 2)), head().lumen),
                 mask),
            0.95)
      << "on the skull";
  const Tensor skull_and_rim =
      logical_and_not(threshold(head().image, 200), dilate(head().lumen, 3));
  EXPECT_LT(held(skull_and_rim, mask), 0.001);
}

TEST_P(Masking, KeepsCarotidsThatFillTheirCanals) {
  const Tensor near_bone = dilate(threshold(head().image, 1000), 3);
  const Tensor lining =
      logical_and_not(logical_and(near_bone, dilate(head().lumen, 3)), head().cavity);
  const Tensor filled = logical_and_not(lining, head().lumen);
  expect_cavity_and_vessels(repainted(head(), [&](float value, int64_t i, auto...) {
    return filled.span<uint8_t>()[i] != 0 ? 1200 : value;
  }));
}

TEST_P(Masking, FollowsTheScansOwnContrast) {
  const Tensor near_vessels = dilate(logical_and(head().lumen, erode(head().cavity, 4)), 2);
  for (const float gain : {0.6F, 2.5F}) {
    const Phantom scan = repainted(head(), [&](float value, int64_t i, auto...) {
      return near_vessels.span<uint8_t>()[i] != 0 ? 35 + gain * (value - 35) : value;
    });
    EXPECT_GT(held(logical_and(scan.lumen, near_vessels), mask_of(scan, true)), 0.99) << gain;
  }
}

TEST_P(Masking, WorksFromFineToThickVoxels) {
  expect_cavity_and_vessels(
      train::make_head_phantom({.size = {270, 90, 85}, .spacing = {0.3, 1, 1}}));
  expect_cavity_and_vessels(
      train::make_head_phantom({.size = {160, 180, 32}, .spacing = {0.6, 0.6, 3}}));
  const Phantom coarse = train::make_head_phantom({.size = {56, 64, 52}, .spacing = {3, 3, 3}});
  EXPECT_GT(test::dice(mask_of(coarse, true), coarse.cavity), 0.95);
}

TEST_P(Masking, IgnoresShouldersAndTable) {
  const Phantom tall = cropped(head(), {-120, -10, -30, {232, 154, 188}});
  expect_cavity_and_vessels(repainted(tall, [](float value, int64_t, auto z, auto y, auto x) {
    if (y < 3) return 600.0F;
    const bool spine = std::hypot(x - 94, y - 60) < 12;
    if (z < 120 && y > 12 && y < 145 && x > 4 && x < 184) return spine ? 700.0F : 50.0F;
    return value == 0 ? -1000.0F : value;
  }));
}

TEST_P(Masking, SurvivesGapsInTheSkull) {
  const auto without_bone = [](double radius) {
    return repainted(head(), [=](float value, int64_t i, auto z, auto y, auto x) {
      const bool removed = x < 64 && std::hypot(y - 72, z - 66) < radius;
      return removed && head().lumen.span<uint8_t>()[i] == 0 ? std::min(value, 45.0F) : value;
    });
  };
  expect_cavity_and_vessels(without_bone(8));
  // The scalp over a craniectomy is soft tissue like the brain, and comes along.
  expect_cavity_and_vessels(without_bone(32), 0.93);
  expect_cavity_and_vessels(cropped(head(), {0, 0, 0, {85, 144, 128}}));
}

TEST_P(Masking, TakesNanAndPaddingAsBackground) {
  expect_cavity_and_vessels(repainted(head(), [](float value, int64_t i, auto z, auto, auto) {
    if (value < -500) return z < 56 ? -3024.0F : NAN;
    return i % 211 == 0 ? NAN : value;
  }));
}

TEST_P(Masking, KeepsTheVesselsOfACrop) {
  for (const Box& box : {Box{45, 50, 40, {35, 45, 45}}, Box{10, 45, 35, {50, 55, 60}},
                         Box{60, 0, 0, {5, 144, 128}}, Box{60, 0, 0, {1, 144, 128}}}) {
    const Phantom part = cropped(head(), box);
    EXPECT_GT(held(part.lumen, mask_of(part, false)), 0.99) << "at " << box.z << ", " << box.y;
  }
  const Phantom base = cropped(head(), {10, 45, 35, {50, 55, 60}});
  EXPECT_LT(held(threshold(base.image, 1000), mask_of(base, false)), 0.05);
}

TEST_P(Masking, KeepsTheVesselsOfAMaskedScan) {
  for (const Tensor& kept : {erode(head().cavity, 1), head().lumen}) {
    for (const float fill : {0.0F, -1024.0F, NAN}) {
      const Phantom scan = repainted(head(), [&](float value, int64_t i, auto...) {
        return kept.span<uint8_t>()[i] != 0 ? value : fill;
      });
      const Tensor mask = mask_of(scan, false);
      EXPECT_GT(held(logical_and(kept, scan.lumen), mask), 0.99) << fill;
      EXPECT_GT(held(mask, dilate(kept, 5)), 0.99) << fill;
    }
  }
}

TEST_P(Masking, RefusesWrongUnits) {
  const Phantom offset = repainted(head(), [](float value, auto...) { return value + 1024; });
  EXPECT_THAT(test::error_of([&] { mask_of(offset, false); }), testing::HasSubstr("subtract 1024"));
  Phantom huge = head();
  huge.grid.to_world = io::Affine::scaling({800, 800, 800});
  EXPECT_THAT(test::error_of([&] { mask_of(huge, false); }), testing::HasSubstr("spacing"));
}

TEST_P(Masking, OnRealScans) {
  const auto folder = test::external_data("data");
  if (!folder) GTEST_SKIP() << "needs DTUNET_TEST_DATA";
  const auto read = [&](const char* name) {
    const io::Volume scan = io::read_volume(*folder / name);
    const Orientation orientation(scan.grid);
    return Phantom{orientation.to_canonical(scan.voxels), {}, {}, {}, orientation.grid()};
  };
  const Phantom plain = read("head_ct/ge_head_hu.nii.gz");
  const Tensor mask = mask_of(plain, true);
  const double millilitres = count_foreground(mask) * plain.grid.voxel_mm3() / 1000;
  EXPECT_THAT(millilitres, testing::AllOf(testing::Gt(1200), testing::Lt(1600)));
  EXPECT_LT(held(threshold(plain.image, 200), mask), 0.01);
  for (const char* name : {"angiograms/willis_cta.nii.gz", "angiograms/CT_AVM.nii.gz"}) {
    const Phantom scan = read(name);
    EXPECT_GT(held(in_range(scan.image, 150, 450), mask_of(scan, false)), 0.9) << name;
  }
}

DTUNET_ON_EACH_DEVICE(Masking);

}  // namespace
}  // namespace dtunet::vessel
