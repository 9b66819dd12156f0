#include "vessel/atlas/registration.hpp"

#include <random>

#include "kernels/vessel/registration/spread_labels.hpp"
#include "kernels/volume/crop.hpp"
#include "tests/cli/program.hpp"
#include "tests/support/numbers.hpp"
#include "tests/vessel/atlas/synthetic_atlas.hpp"
#include "vessel/geometry/orientation.hpp"
#include "vessel/geometry/points.hpp"

namespace dtunet::vessel {
namespace {

using io::Affine;
using io::Point;
using test::grid_about;
using test::scan_synthetic_head;
using testing::HasSubstr;

const std::filesystem::path& atlas_folder() {
  static const test::TempFolder folder;
  if (is_empty(folder.path())) test::write_synthetic_atlas(folder.path());
  return folder.path();
}

const Atlas& atlas() {
  static const Atlas loaded = Atlas::load(atlas_folder());
  return loaded;
}

const io::Volume& upright() {
  static const io::Volume scan =
      scan_synthetic_head(grid_about({}, {180, 210, 170}, 2.5), Affine());
  return scan;
}

Affine turn(int axis, double degrees) {
  const int first = (axis + 1) % 3;
  const int second = (axis + 2) % 3;
  Affine map;
  map.rows[first][first] = map.rows[second][second] = std::cos(degrees * M_PI / 180);
  map.rows[second][first] = std::sin(degrees * M_PI / 180);
  map.rows[first][second] = -map.rows[second][first];
  return map;
}

double distance(const Point& a, const Point& b) {
  return std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]);
}

/// Over the voxels of a mask.
struct Miss {
  double mean = 0;
  double most = 0;

  Miss(const Tensor& mask, const io::Grid& grid, const test::HeadMap& got,
       const test::HeadMap& want) {
    const Points points = voxel_centres(mask, grid);
    EXPECT_GT(points.size(), 10'000U);
    for (const Point& point : points) {
      const double mm = distance(got(point), want(point));
      mean += mm / static_cast<double>(points.size());
      most = std::max(most, mm);
    }
  }
};

test::HeadMap map_of(const Registration& registration) {
  return [&](const Point& at) { return registration.to_atlas(at); };
}

Tensor true_brain(const io::Grid& grid, const test::HeadMap& to_head) {
  Tensor mask = Tensor::from(std::vector<uint8_t>(element_count(grid.shape()), 1), grid.shape());
  std::ranges::transform(voxel_centres(mask, grid), mask.data<uint8_t>(),
                         [&](const Point& at) { return test::in_synthetic_brain(to_head(at)); });
  return mask;
}

class Registering : public test::OnEachDevice {};

TEST_P(Registering, FindsAKnownAffineMapAboveNeckAndShoulders) {
  const Affine to_head =
      Affine::scaling({1.1, 1.04, 1.15}) * turn(0, 20) * turn(2, -12) * translation({-25, 20, -25});
  const auto scan = scan_synthetic_head(grid_about({10, 0, -60}, {300, 260, 360}, 2.5), to_head);
  const Registration found(atlas(), scan.voxels, scan.grid, device());
  const Tensor brain = true_brain(scan.grid, to_head);
  EXPECT_LT(Miss(brain, scan.grid, map_of(found), to_head).most, 2);
  EXPECT_EQ(found.brain_mask().device(), device());
  EXPECT_GT(test::dice(found.brain_mask().to(Device::cpu()), brain), 0.95);
  EXPECT_GT(found.similarity(), 0.95);
}

TEST_P(Registering, FollowsABulgeThatNoAffineMapCould) {
  const Point summit{62, 0, 10};
  const test::HeadMap to_head = [&](const Point& at) {
    const double from_summit = distance(at, summit) / 30;
    return Point{at[0] - 7 * std::exp(-from_summit * from_summit / 2), at[1], at[2]};
  };
  const auto scan = scan_synthetic_head(upright().grid, to_head);
  const Registration found(atlas(), scan.voxels, scan.grid, device());
  EXPECT_LT(distance(found.to_atlas({68, 0, 10}), to_head({68, 0, 10})), 1.5);
  EXPECT_LT(Miss(true_brain(scan.grid, to_head), scan.grid, map_of(found), to_head).mean, 1);
}

TEST_P(Registering, NamesTerritoriesByTheWorldsSidesInAnyAxisOrder) {
  const kernels::AxisMap order{{2, 0, 1}, {true, false, false}};
  const io::Grid grid = permuted(upright().grid, order);
  const Registration found(atlas(), kernels::permute(upright().voxels, order), grid, device());
  const Tensor labels = found.territories();
  const auto expect = [&](const Point& at, const std::string& name, float label) {
    EXPECT_EQ(found.territory_at(at), name);
    EXPECT_EQ(values_at(labels, grid, {at})[0], label) << name;
  };
  expect({-30, 40, 10}, "front left", 1);
  expect({30, -40, 10}, "back right", 4);
  expect({12, 10, 15}, "front right", 2);  // in the ventricle
  expect({-62, -8, 10}, "back left", 3);   // on the skull, beyond the labels' grid
  expect({-75, -8, 10}, "", 0);
  expect({0, 0, 5000}, "", 0);
  EXPECT_EQ(found.territory_at({NAN, 0, 0}), "");
}

TEST_P(Registering, SpreadsTheNearestLabelWithinReach) {
  const io::Grid grid{{13, 11, 9}, Affine::scaling({1, 1.5, 2})};
  const Tensor labels = Tensor::zeros(grid.shape(), DType::u8);
  for (int label = 1; label <= 6; ++label) labels.span<uint8_t>()[label * 199] = 40 * label;
  const Points seeds = voxel_centres(labels, grid);
  const Points all =
      voxel_centres(Tensor::from(std::vector<uint8_t>(labels.count(), 1), grid.shape()), grid);
  const auto spread =
      kernels::spread_labels(labels.to(device()), {1, 1.5, 2}, 5.1F).to_vector<uint8_t>();
  const std::vector<Neighbour> truth = nearest(all, seeds);
  for (size_t i = 0; i < all.size(); ++i) {
    ASSERT_EQ(spread[i] != 0, truth[i].mm <= 5.1) << i;
    if (spread[i] == 0) continue;
    ASSERT_NEAR(distance(all[i], seeds[spread[i] / 40 - 1]), truth[i].mm, 1e-9);
  }
}

DTUNET_ON_EACH_DEVICE(Registering);

Tensor changed(const std::function<float(float)>& change) {
  Tensor voxels = upright().voxels.clone();
  for (float& voxel : voxels.span<float>()) voxel = change(voxel);
  return voxels;
}

TEST(Registration, TakesPaddingAndNanForUnscanned) {
  for (const float padding : {-3024.0F, -1024.0F, NAN}) {
    const Tensor voxels = upright().voxels.clone();
    std::ranges::fill(voxels.slice(52, voxels.size(0)).span<float>(), padding);  // the vertex
    const Registration found(atlas(), voxels, upright().grid, Device::cpu());
    EXPECT_LT(Miss(found.brain_mask(), upright().grid, map_of(found), Affine()).mean, 1) << padding;
  }
}

std::string refusal(const Tensor& voxels, const Affine& moved = {}) {
  const io::Grid grid{{voxels.size(2), voxels.size(1), voxels.size(0)},
                      moved * upright().grid.to_world};
  return test::error_of([&] { Registration(atlas(), voxels, grid, Device::cpu()); });
}

TEST(Registration, RefusesWhatIsNoHeadInHounsfieldUnits) {
  std::minstd_rand random(1);
  const auto unfit = HasSubstr("the atlas does not fit");
  EXPECT_THAT(refusal(changed([](float) { return 0; })), unfit);
  EXPECT_THAT(refusal(changed([](float) { return NAN; })), unfit);
  EXPECT_THAT(refusal(changed([&](float) { return float(random() % 600) - 300; })), unfit);
  EXPECT_THAT(refusal(changed([](float hu) { return hu > 200 ? 0 : hu; })), unfit);
  EXPECT_THAT(refusal(changed([](float hu) { return hu / 1000; })), unfit);
  EXPECT_THAT(refusal(changed([](float hu) { return hu + 1024; })), HasSubstr("subtract 1024"));
  EXPECT_THAT(refusal(kernels::crop(upright().voxels, {20, 30, 25, {12, 20, 20}})), unfit);
  EXPECT_THAT(refusal(upright().voxels.slice(30, 31)), unfit);
  EXPECT_THAT(refusal(upright().voxels.slice(28, 68)), HasSubstr("of its base"));
}

TEST(Registration, RefusesAHeaderThatCannotBeRight) {
  EXPECT_THAT(refusal(upright().voxels, Affine::scaling({1, 1, -1})), HasSubstr("is turned by"));
  EXPECT_THAT(refusal(upright().voxels, Affine::scaling({1, -1, 1})), HasSubstr("is turned by"));
  EXPECT_THAT(refusal(upright().voxels, Affine::scaling({1, 1, 0.6})), HasSubstr("the spacing"));
}

TEST(Registration, FindsARealHeadAgainAfterItHasMoved) {
  const auto data = test::external_data("data");
  if (!data) GTEST_SKIP() << "DTUNET_TEST_DATA is not set";
  const Atlas real = Atlas::load(*data / "atlas");
  const io::Volume head = io::read_volume(*data / "head_ct/ge_head_hu.nii.gz");
  const Registration first(real, head.voxels, head.grid, Device::cpu());
  const Point centre = head.grid.to_world({128, 128, 29});
  for (int axis = 0; axis < 3; ++axis) {
    const Affine move = translation({23, -23, 23}) * turn(axis, 20);
    const auto expect_found = [&](const Tensor& voxels, const io::Grid& grid) {
      const Registration again(real, voxels, grid, Device::cpu());
      const auto got = [&](const Point& at) { return again.to_atlas(move(at)); };
      EXPECT_LT(Miss(first.brain_mask(), head.grid, got, map_of(first)).most, 2) << axis;
    };
    expect_found(head.voxels, {head.grid.size, move * head.grid.to_world});
    const io::Grid grid = grid_about(move(centre), {240, 270, 240}, 1.5);
    expect_found(IntensityVolume{head.voxels, head.grid}.on(grid, move.inverse()).intensities,
                 grid);
  }
  const io::Volume crop = io::read_volume(*data / "angiograms/willis_cta.nii.gz");
  EXPECT_THAT(test::error_of([&] { Registration(real, crop.voxels, crop.grid, Device::cpu()); }),
              HasSubstr("does not fit"));
}

class MaskWithAtlas : public test::Program {
 protected:
  void SetUp() override {
    Program::SetUp();
    std::filesystem::copy(atlas_folder(), folder / "atlas");
    save("head.nii", upright().voxels, upright().grid);
  }
  test::Outcome mask(const std::string& more = "") const {
    return dtunet("mask head.nii -o out/mask.nii --atlas atlas " + more);
  }
};

TEST_F(MaskWithAtlas, WritesTheMaskAndTerritoriesThatEvaluateTakes) {
  const test::Outcome outcome = mask("--territories out/labels.nii --json");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_GT(outcome.json()["similarity"].get<double>(), 0.95);
  const Tensor brain = true_brain(upright().grid, Affine());
  EXPECT_GT(test::dice(io::read_mask(folder / "out/mask.nii").voxels, brain), 0.95);
  const test::Outcome scores =
      dtunet("evaluate out/mask.nii out/mask.nii --territories out/labels.nii --json");
  EXPECT_THAT(scores.out, HasSubstr("front left")) << scores.err;
}

TEST_F(MaskWithAtlas, WritesNothingWhenItFails) {
  expect_error(dtunet("mask scan.nii.gz -o out/mask.nii --atlas atlas --modality ct"), 1,
               "does not fit");
  expect_error(mask("--territories atlas/territories.nii.gz"), 1, "input");
  expect_error(mask("--territories ./out/mask.nii"), 1, "two outputs");
  expect_error(dtunet("mask head.nii -o out/mask.nii --territories out/t.nii"), 2, "--atlas");
  EXPECT_TRUE(files_in("out").empty());
}

TEST_F(MaskWithAtlas, SaysWhatIsWrongWithAnAtlas) {
  std::ofstream(folder / "atlas/territories.tsv") << "1\tfront right\n2\tfront left\n";
  expect_error(mask(), 1, "its left territories lie on the right");
  std::filesystem::remove(folder / "atlas/territories.nii.gz");
  expect_error(mask("--territories out/labels.nii"), 1, "has no territories");
  EXPECT_EQ(mask().status, 0);
  save("atlas/template.nii", changed([](float hu) { return hu + 1024; }), upright().grid);
  expect_error(mask(), 1, "Hounsfield units");
  std::filesystem::remove(folder / "atlas/brain.nii.gz");
  expect_error(mask(), 1, "has no brain.nii.gz");
}

}  // namespace
}  // namespace dtunet::vessel
