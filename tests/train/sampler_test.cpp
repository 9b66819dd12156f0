#include "train/sampling/sampler.hpp"

#include <set>

#include <gmock/gmock.h>

#include "kernels/nn/elementwise.hpp"
#include "kernels/topology/components.hpp"
#include "tests/kernels/topology/masks.hpp"
#include "tests/support/numbers.hpp"
#include "tests/support/support.hpp"
#include "tests/train/toy_dataset.hpp"
#include "train/phantom/head.hpp"
#include "train/sampling/patch_list.hpp"
#include "vessel/geometry/orientation.hpp"
#include "vessel/preprocess/brain_mask.hpp"

namespace dtunet::train {
namespace {

using kernels::Box;
using kernels::Extent;
using test::Mask;
using test::Point;
using test::ToyCase;
using testing::ElementsAre;
using testing::HasSubstr;

/// Everything that a batch holds of one patch.
using Contents = std::vector<double>;

std::vector<Contents> drawn(Sampler& sampler, int64_t step) {
  sampler.draw(step);
  const Batch& batch = sampler.batch();
  std::vector<Contents> patches(batch.image.size(0));
  for (int64_t n = 0; n < std::ssize(patches); ++n) {
    patches[n] = test::values_of(batch.image.slice(n, n + 1));
    for (const Tensor& mask : {batch.lumen, batch.centerline, batch.region}) {
      for (const uint8_t value : mask.slice(n, n + 1).to_vector<uint8_t>()) {
        patches[n].push_back(value);
      }
    }
  }
  return patches;
}

models::Settings toy_settings() {
  models::Settings settings = models::Settings::defaults(models::Modality::mr);
  settings.window = {16, 16, 16};
  return settings;
}

class Sampling : public test::OnEachDevice {
 protected:
  Sampling() { test::write_toy_dataset(folder.path(), 2); }

  Sampler sampler(SamplerOptions options) const {
    options.device = device();
    options.scratch = folder / "scratch";
    return {DataSet::open(folder.path()).cases, settings, options};
  }

  test::TempFolder folder;
  models::Settings settings = toy_settings();
};

TEST_P(Sampling, DependsOnTheSeedAndTheStepAlone) {
  Sampler unbroken = sampler({});
  for (int64_t step = 0; step < 12; ++step) unbroken.draw(step);
  const std::vector<Contents> want = drawn(unbroken, 12);
  Sampler resumed = sampler({});
  EXPECT_TRUE(drawn(resumed, 12) == want);
  EXPECT_FALSE(drawn(resumed, 13) == want);
  Sampler other = sampler({.seed = 1});
  EXPECT_FALSE(drawn(other, 12) == want);
}

TEST_P(Sampling, TwoRanksDrawWhatOneProcessDraws) {
  Sampler alone = sampler({});
  Sampler first = sampler({.rank = 0, .ranks = 2});
  Sampler second = sampler({.rank = 1, .ranks = 2});
  for (int64_t step = 0; step < 8; ++step) {
    std::vector<Contents> together = drawn(first, step);
    for (const Contents& patch : drawn(second, step)) together.push_back(patch);
    EXPECT_TRUE(together == drawn(alone, step)) << step;
  }
  EXPECT_THAT(test::error_of([&] { sampler({.ranks = 3}); }), HasSubstr("multiple"));
}

TEST_P(Sampling, ShowsEachPatchOnceAnEpochInANewOrder) {
  // Starts 0, 4 and 8 along an axis of 24 voxels, and 9 too along one of 25.
  constexpr int64_t kPatches = 3 * 3 + 4 * 4;
  Sampler plain = sampler({.batch = kPatches, .flips = false, .elastic = 0});
  const std::vector<Contents> first = drawn(plain, 0);
  const std::vector<Contents> second = drawn(plain, 1);
  EXPECT_EQ(std::set(first.begin(), first.end()).size(), kPatches);
  EXPECT_FALSE(first == second);
  EXPECT_TRUE(std::ranges::is_permutation(first, second));
}

TEST_P(Sampling, GivesTheScaledScanInTheNetworksOrderWithPadding) {
  const ToyCase toy(0);
  const kernels::AxisMap map{{1, 2, 0}, {true, false, true}};
  const io::Grid stored = vessel::permuted(toy.grid, map);
  test::write_volume(folder / "imagesTr/toy0_0000.nii.gz", permute(toy.image, map), stored);
  test::write_volume(folder / "labelsTr/toy0.nii.gz", permute(toy.lumen, map), stored);
  test::write_volume(folder / "labelsTr/toy1.nii.gz", Tensor::zeros({16, 25, 25}, DType::u8),
                     ToyCase(1).grid);
  settings.window = {24, 24, 24};
  settings.intensity = {models::IntensityScaling::Kind::fixed, 100, 600};
  const Mask lumen = Mask::of(toy.lumen);
  const Mask line = Mask::of(read_case(DataSet::open(folder.path()).cases[0]).centerline);
  const Mask centerline = Mask::of(permute(line.on(Device::cpu()), map.inverse()));
  const Mask patch = Mask::solid({24, 24, 24});
  Contents want(4 * patch.extent.voxels());
  for (const auto [z, y, x] : Mask::solid(lumen.extent).points()) {
    const auto part = [&, at = patch.index({x, y, z})](int which) -> double& {
      return want[which * patch.extent.voxels() + at];
    };
    part(0) = std::min((toy.image.span<float>()[lumen.index({z, y, x})] - 100) / 500.0, 1.0);
    part(1) = lumen.has({z, y, x});
    part(2) = centerline.has({z, y, x});
    part(3) = 1;
  }
  Sampler plain = sampler({.batch = 1, .flips = false, .elastic = 0});
  EXPECT_LT(test::relative_error(drawn(plain, 0)[0], want), 1e-7);
  Sampler narrow = sampler({.batch = 1, .flips = false, .elastic = 0, .precision = DType::bf16});
  EXPECT_LT(test::relative_error(drawn(narrow, 0)[0], want), test::rounding_of(DType::bf16));

  Sampler flipping = sampler({.batch = 64, .elastic = 0});
  const std::vector<Contents> flipped = drawn(flipping, 0);
  EXPECT_EQ(std::set(flipped.begin(), flipped.end()).size(), 8);
}

TEST_P(Sampling, IgnoresLabelsOutsideTheRegion) {
  const ToyCase toy(0);
  const Mask lumen = Mask::of(toy.lumen);
  const Mask region = Mask::where(lumen.extent, [](Point p) { return p[1] + p[2] < 28; });
  test::write_volume(folder / "regionsTr/toy0.nii.gz", region.on(Device::cpu()), toy.grid);
  for (const double spacing : {0.5, 0.3}) {
    settings.spacing_mm = {spacing, spacing, spacing};
    const auto with_outside = [&](bool label) {
      const Mask changed =
          Mask::where(lumen.extent, [&](Point p) { return region.has(p) ? lumen.has(p) : label; });
      test::write_volume(folder / "labelsTr/toy0.nii.gz", changed.on(Device::cpu()), toy.grid);
      Sampler all = sampler({.batch = 32});
      std::vector<Contents> patches = drawn(all, 0);
      EXPECT_LT(kernels::count_foreground(all.batch().region.reshape({32 * 16, 16, 16})),
                all.batch().region.count());
      return patches;
    };
    EXPECT_TRUE(with_outside(false) == with_outside(true)) << spacing;
  }
}

TEST_P(Sampling, HasAMapThatPeaksOnTheCenterlineForTheTargetsThatNeedOne) {
  EXPECT_FALSE(sampler({}).batch().map.defined());
  for (const auto& [target, one_voxel_away] :
       {std::pair(models::Target::distance, 0.8), {models::Target::heatmap, std::exp(-1 / 4.5)}}) {
    settings.target = target;
    Sampler with_map = sampler({});
    with_map.draw(3);
    std::vector<float> map = with_map.batch().map.to_vector<float>();
    const std::vector<uint8_t> line = with_map.batch().centerline.to_vector<uint8_t>();
    for (size_t i = 0; i < map.size(); ++i) ASSERT_EQ(map[i] == 1, line[i] == 1);
    std::erase(map, 1);
    EXPECT_NEAR(std::ranges::max(map), one_voxel_away, 1e-6);
  }
}

DTUNET_ON_EACH_DEVICE(Sampling);

TEST(PrepareCase, ResamplesLabelsToTheModelsSpacing) {
  const test::TempFolder folder;
  test::write_toy_dataset(folder.path(), 1);
  const CaseVolumes volumes = read_case(DataSet::open(folder.path()).cases[0]);
  models::Settings settings = toy_settings();
  settings.spacing_mm = {0.25, 0.5, 0.2};
  const PreparedCase prepared = prepare_case(volumes, settings);
  const Mask lumen = Mask::of(prepared.lumen);
  EXPECT_EQ(lumen.extent, (Extent{48, 24, 40}));
  EXPECT_THAT(prepared.spacing, testing::Pointwise(testing::FloatEq(), {0.25F, 0.5F, 0.2F}));
  EXPECT_EQ(std::ranges::max(lumen.voxels), 1);
  EXPECT_NEAR(lumen.count() / 5.0 / Mask::of(volumes.lumen).count(), 1, 0.05);
  EXPECT_EQ(test::betti(Mask::of(prepared.centerline)), (test::Betti{2, 0, 0}));
}

TEST(PrepareCase, TakesTheOffsetOffCtAsExtractDoes) {
  const Phantom head = make_head_phantom({.size = {64, 64, 64}, .spacing = {1.5, 1.5, 1.5}});
  models::Settings settings = models::Settings::defaults(models::Modality::ct);
  settings.spacing_mm.reset();
  const auto prepared = [&](float offset) {
    const Tensor image = kernels::affine(head.image, 1, offset);
    return prepare_case({head.grid, image, head.lumen, head.centerline, {}}, settings)
        .image.to_vector<float>();
  };
  EXPECT_THAT(prepared(1024), testing::Pointwise(testing::FloatNear(1e-4), prepared(0)));
}

TEST(PrepareCase, CountsNothingThatTheBrainMaskHides) {
  const Phantom head = make_head_phantom({.size = {64, 64, 64}, .spacing = {1.5, 1.5, 1.5}});
  const CaseVolumes volumes{head.grid, head.image, head.lumen, head.centerline, {}};
  models::Settings settings = models::Settings::defaults(models::Modality::ct);
  settings.spacing_mm.reset();
  EXPECT_FALSE(prepare_case(volumes, settings).region.defined());
  settings.zero_outside_mask = true;
  const PreparedCase prepared = prepare_case(volumes, settings);
  const Mask brain = Mask::of(vessel::brain_mask(head.image, head.grid).mask);
  const Mask region = Mask::of(prepared.region);
  ASSERT_EQ(region,
            Mask::where(brain.extent, [&](Point p) { return brain.has({p[2], p[1], p[0]}); }));
  for (size_t i = 0; i < region.voxels.size(); ++i) {
    ASSERT_TRUE(region.voxels[i] != 0 || prepared.image.span<float>()[i] == 0);
  }
}

std::set<int64_t> starts(const std::vector<Box>& boxes, int64_t Box::* axis) {
  std::set<int64_t> found;
  for (const Box& box : boxes) found.insert(box.*axis);
  return found;
}

TEST(SelectPatches, CoversAScansVesselsToItsFarBorder) {
  const Tensor lumen =
      Mask::where({5, 27, 40}, [](Point p) { return p[2] == 21; }).on(Device::cpu());
  const std::vector<Box> boxes = select_patches({{}, lumen, lumen, {}}, {8, 16, 8}, 0);
  EXPECT_THAT(starts(boxes, &Box::z), ElementsAre(0));
  EXPECT_THAT(starts(boxes, &Box::y), ElementsAre(0, 4, 8, 11));
  EXPECT_THAT(starts(boxes, &Box::x), ElementsAre(14, 16, 18, 20));
}

TEST(SelectPatches, StaysInsideARegionOrAroundASmallOne) {
  const Tensor region = Mask::where({30, 30, 30}, [](Point p) {
                          return p[0] >= 3 && p[0] < 20 && p[1] >= 10 && p[1] < 14 && p[2] >= 28;
                        }).on(Device::cpu());
  const std::vector<Box> boxes = select_patches({{}, region, region, region, true}, {8, 8, 8}, 0);
  EXPECT_THAT(starts(boxes, &Box::z), ElementsAre(3, 7, 11, 12));
  EXPECT_THAT(starts(boxes, &Box::y), ElementsAre(8));
  EXPECT_THAT(starts(boxes, &Box::x), ElementsAre(22));
}

TEST(SelectPatches, TakesThe500DensestAnd500Others) {
  const Mask line = Mask::random({32, 32, 32}, 0.05, 1);
  const auto density = [&](Point start) {
    return line.placed({-start[0], -start[1], -start[2]}, {8, 8, 8}).count();
  };
  const auto chosen = [&](uint64_t key) {
    const Tensor mask = line.on(Device::cpu());
    std::set<Point> corners;
    for (const Box& box : select_patches({{}, mask, mask, {}}, {8, 8, 8}, key)) {
      corners.insert({box.z, box.y, box.x});
    }
    return corners;
  };
  const std::set<Point> got = chosen(0);
  EXPECT_EQ(got.size(), 1000);
  EXPECT_NE(got, chosen(1));
  std::vector<int64_t> of_all;
  std::vector<int64_t> of_chosen;
  for (const auto [i, j, k] : Mask::solid({13, 13, 13}).points()) {
    of_all.push_back(density({2 * i, 2 * j, 2 * k}));
    if (got.contains({2 * i, 2 * j, 2 * k})) of_chosen.push_back(of_all.back());
  }
  std::ranges::sort(of_all, std::greater());
  std::ranges::sort(of_chosen, std::greater());
  EXPECT_TRUE(std::equal(of_all.begin(), of_all.begin() + 500, of_chosen.begin()));
  EXPECT_LT(of_chosen.back(), of_all[2000]);
}

}  // namespace
}  // namespace dtunet::train
