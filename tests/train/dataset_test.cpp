#include "train/data/dataset.hpp"

#include <set>

#include <gmock/gmock.h>

#include "tests/io/test_files.hpp"
#include "tests/kernels/topology/masks.hpp"
#include "tests/support/support.hpp"
#include "tests/train/toy_dataset.hpp"
#include "train/data/prepared_case.hpp"
#include "train/phantom/head.hpp"
#include "vessel/geometry/orientation.hpp"

namespace dtunet::train {
namespace {

namespace fs = std::filesystem;
using test::Mask;
using test::Point;
using test::ToyCase;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

std::vector<std::string> names_of(const std::vector<Case>& cases) {
  std::vector<std::string> names(cases.size());
  std::ranges::transform(cases, names.begin(), &Case::name);
  return names;
}

class DataSetFolder : public testing::Test {
 protected:
  DataSet open() const { return DataSet::open(folder.path()); }

  std::vector<std::string> faults() const {
    try {
      open();
    } catch (const FaultyCases& error) {
      return error.faults;
    }
    return {};
  }

  void write(const std::string& name, const Tensor& voxels, const io::Grid& grid) const {
    test::write_volume(folder / (name + ".nii.gz"), voxels, grid);
  }

  void write_zeros(const std::string& name, int like) const {
    const io::Grid grid = ToyCase(like).grid;
    write(name, Tensor::zeros(grid.shape(), DType::u8), grid);
  }

  test::TempFolder folder;
};

TEST_F(DataSetFolder, ValidatesEachCaseOnceInAtMostFiveFolds) {
  for (const int count : {2, 3, 7}) {
    test::write_toy_dataset(folder.path(), count);
    const DataSet set = open();
    ASSERT_EQ(set.folds.size(), std::min(count, 5));
    std::multiset<std::string> validated;
    for (const Split& fold : set.folds) {
      const std::vector<std::string> held_out = names_of(fold.validation);
      EXPECT_THAT(held_out.size(), testing::AnyOf(1, 2));
      validated.insert(held_out.begin(), held_out.end());
      std::vector<std::string> all = names_of(fold.training);
      all.insert(all.end(), held_out.begin(), held_out.end());
      EXPECT_THAT(all, testing::UnorderedElementsAreArray(names_of(set.cases)));
    }
    EXPECT_THAT(validated, testing::ElementsAreArray(names_of(set.cases)));
  }
}

TEST_F(DataSetFolder, TrainsOnASingleCaseAndWritesNothing) {
  test::write_toy_dataset(folder.path(), 1);
  const DataSet set = open();
  ASSERT_EQ(set.folds.size(), 1);
  EXPECT_THAT(names_of(set.folds[0].training), ElementsAre("toy0"));
  EXPECT_THAT(set.folds[0].validation, IsEmpty());
  EXPECT_THAT(set.warnings, IsEmpty());
  EXPECT_EQ(set.modality, models::Modality::mr);
  EXPECT_THAT(test::names_in(folder.path()), ElementsAre("imagesTr", "labelsTr"));
}

TEST_F(DataSetFolder, NamesEveryFaultyCaseAtOnce) {
  test::write_toy_dataset(folder.path(), 10);
  fs::remove(folder / "labelsTr/toy0.nii.gz");
  fs::remove(folder / "imagesTr/toy1_0000.nii.gz");
  fs::resize_file(folder / "imagesTr/toy2_0000.nii.gz", 1000);
  test::write_file(folder / "labelsTr/toy2.nii.gz", "");
  ToyCase moved(3);
  moved.grid.to_world.rows[0][3] = 0.25;
  write("labelsTr/toy3", moved.lumen, moved.grid);
  write_zeros("imagesTr/toy4_0000", 4);
  write_zeros("regionsTr/toy5", 5);
  write_zeros("imagesTr/toy6_0001", 6);
  test::write_file(folder / "splits_final.json",
                   R"([{"train": ["toy0", "toy7", "toy9"], "val": ["toy7", "who"]}])");
  fs::copy(folder / "labelsTr/toy8.nii.gz", folder / "labelsTr/toy8.nii");
  const auto line = [](const std::string& name, const std::string& cause) {
    return AllOf(StartsWith(name + ": "), HasSubstr(cause));
  };
  EXPECT_THAT(
      faults(),
      ElementsAre(line("toy0", "no label"), line("toy1", "no image"),
                  AllOf(line("toy2", "toy2_0000.nii.gz: "), HasSubstr("is empty")),
                  line("toy3", "grid"), line("toy4", "constant"), line("toy5", "region is empty"),
                  line("toy6", "further channel"), line("toy7", "/0/val names it again"),
                  line("toy8", "both exist"), line("who", "no such case")));
}

TEST_F(DataSetFolder, WarnsOfOneEmptyLabelAndRefusesAll) {
  test::write_toy_dataset(folder.path(), 2);
  write_zeros("labelsTr/toy0", 0);
  EXPECT_THAT(open().warnings, ElementsAre(HasSubstr("toy0.nii.gz: marks no vessel")));
  write_zeros("labelsTr/toy1", 1);
  EXPECT_THAT(faults(), ElementsAre(HasSubstr("no label marks a vessel")));
}

TEST_F(DataSetFolder, ExplainsTheLayoutForAnotherFolder) {
  EXPECT_THAT(test::error_of([&] { open(); }), HasSubstr("imagesTr/NAME_0000"));
}

TEST_F(DataSetFolder, ReadsJsonAsWindowsSavesIt) {
  test::write_toy_dataset(folder.path(), 3);
  const std::string mark = "\xEF\xBB\xBF";
  test::write_file(folder / "dataset.json",
                   mark + "{\r\n\"channel_names\": {\"0\": \"cta \"}}\r\n");
  test::write_file(folder / "splits_final.json",
                   mark + "[{\"train\": [\"toy2\", \"toy0\"],\r\n\"val\": [\"toy1\"]}]\r\n");
  const DataSet set = open();
  EXPECT_EQ(set.modality, models::Modality::ct);
  ASSERT_EQ(set.folds.size(), 1);
  EXPECT_THAT(names_of(set.folds[0].training), ElementsAre("toy2", "toy0"));
  EXPECT_THAT(names_of(set.folds[0].validation), ElementsAre("toy1"));
}

TEST_F(DataSetFolder, NamesThePlaceOfAFaultInJson) {
  test::write_toy_dataset(folder.path(), 2);
  const std::array<std::string, 3> examples[] = {
      {"dataset.json", "{\n\"labels\": }", "line 2, column 11"},
      {"dataset.json", R"({"channel_names": {"0": "T1", "1": "T2"}})", "/channel_names lists 2"},
      {"dataset.json", R"({"labels": {"ignore": 0}})", "/labels/ignore"},
      {"splits_final.json", R"([{"train": ["toy0"], "val": [1]}])", "/0/val"},
      {"splits_final.json", R"([{"train": [], "val": ["toy0"]}])", "/0/train is empty"},
      {"splits_final.json", "{}", "list of folds"}};
  for (const auto& [name, text, place] : examples) {
    test::write_file(folder / name, text);
    EXPECT_THAT(faults(), ElementsAre(AllOf(HasSubstr(name), HasSubstr(place))));
    fs::remove(folder / name);
  }
}

TEST_F(DataSetFolder, TellsCtByItsIntensities) {
  const Phantom head = make_head_phantom({.size = {48, 48, 48}, .spacing = {2, 2, 2}});
  write("imagesTr/head_0000", head.image, head.grid);
  write("labelsTr/head", head.lumen, head.grid);
  EXPECT_EQ(open().modality, models::Modality::ct);
}

TEST_F(DataSetFolder, TakesFilesInAnyAxisOrder) {
  ToyCase toy(1);
  toy.grid.to_world = io::Affine::scaling({0.5, 0.75, 2});
  const kernels::AxisMap of_image{{2, 0, 1}, {true, false, false}};
  const kernels::AxisMap of_label{{0, 2, 1}, {false, true, true}};
  write("imagesTr/a_0000", permute(toy.image, of_image), vessel::permuted(toy.grid, of_image));
  write("labelsTr/a", permute(toy.lumen, of_label), vessel::permuted(toy.grid, of_label));
  const DataSet set = open();
  EXPECT_THAT(set.spacing, ElementsAre(0.5, 0.75, 2));
  EXPECT_EQ(Mask::of(read_case(set.cases[0]).lumen), Mask::of(permute(toy.lumen, of_image)));
}

TEST_F(DataSetFolder, PutsTheIgnoredLabelOutsideTheRegion) {
  test::write_toy_dataset(folder.path(), 1);
  const ToyCase toy(0);
  const Mask lumen = Mask::of(toy.lumen);
  Mask label = lumen;
  for (const Point at : Mask::solid(lumen.extent).points()) {
    label.voxels[label.index(at)] = at[2] >= 15 ? 3 : lumen.has(at) * (1 + at[2] % 2);
  }
  write("labelsTr/toy0", label.on(Device::cpu()), toy.grid);
  test::write_file(folder / "dataset.json",
                   R"({"labels": {"artery": 1, "vein": 2, "ignore": 3}, "vessel_labels": "all"})");
  const CaseVolumes volumes = read_case(open().cases[0]);
  EXPECT_EQ(Mask::of(volumes.region), Mask::where(lumen.extent, [](Point p) { return p[2] < 15; }));
  EXPECT_EQ(Mask::of(volumes.lumen),
            Mask::where(lumen.extent, [&](Point p) { return p[2] < 15 && lumen.has(p); }));
}

TEST_F(DataSetFolder, MergesClassesOnlyAsItIsTold) {
  test::write_toy_dataset(folder.path(), 1);
  const ToyCase toy(0);
  const Mask lumen = Mask::of(toy.lumen);
  Mask label = lumen;
  for (const Point at : lumen.points()) label.voxels[label.index(at)] = at[0] < 8 ? 1 : 5;
  write("labelsTr/toy0", label.on(Device::cpu()), toy.grid);
  EXPECT_THAT(faults(), ElementsAre(HasSubstr("such as 1 and 5, and a model learns one")));
  EXPECT_THAT(DataSet::open(folder.path(), {.resumes = true}).warnings,
              ElementsAre(HasSubstr("vessel_labels")));

  for (const char* labels : {R"({"background": 0, "vessel": 1})",
                             R"({"0": "background", "1": "vessel"})", R"({"vessel": [1, 2]})"}) {
    test::write_file(folder / "dataset.json",
                     fmt::format(R"({{"labels": {}, "vessel_labels": "all"}})", labels));
    EXPECT_THAT(faults(), ElementsAre(HasSubstr("toy0.nii.gz: holds the value 5")));
  }
  test::write_file(folder / "dataset.json", R"({"vessel_labels": [5]})");
  EXPECT_EQ(Mask::of(read_case(open().cases[0]).lumen),
            Mask::where(lumen.extent, [&](Point p) { return p[0] >= 8 && lumen.has(p); }));
}

TEST_F(DataSetFolder, RefusesALabelThatIsTheScanOrInvertedOrACrop) {
  test::write_toy_dataset(folder.path(), 4);
  write("labelsTr/toy0", ToyCase(0).image, ToyCase(0).grid);
  const ToyCase inverted(1);
  for (uint8_t& voxel : inverted.lumen.span<uint8_t>()) voxel ^= 1;
  write("labelsTr/toy1", inverted.lumen, inverted.grid);
  for (const int index : {2, 3}) {
    ToyCase toy(index);
    toy.grid.size[2] = 15;
    toy.grid.to_world.rows[2][3] = 0.5;
    fs::remove(folder / fmt::format("labelsTr/toy{}.nii.gz", index));
    test::write_volume(folder / (index == 2 ? "labelsTr/toy2.nii" : "labelsTr/toy3.seg.nrrd"),
                       toy.lumen.slice(1, 16), toy.grid);
  }
  EXPECT_THAT(faults(), ElementsAre(HasSubstr("neither labels nor probabilities"),
                                    HasSubstr("is inverted"), HasSubstr("toy2.nii: is a crop")));
}

TEST_F(DataSetFolder, DoesNotChooseBetweenCtAndMr) {
  test::write_toy_dataset(folder.path(), 2);
  const Phantom head = make_head_phantom({.size = {48, 48, 48}, .spacing = {2, 2, 2}});
  write("imagesTr/head_0000", head.image, head.grid);
  write("labelsTr/head", head.lumen, head.grid);
  EXPECT_THAT(faults(),
              ElementsAre(HasSubstr("1 of 3 images look like CT, as head does and toy0")));
  EXPECT_EQ(DataSet::open(folder.path(), {.has_modality = true}).cases.size(), 3);
}

TEST_F(DataSetFolder, DropsLabelsOutsideTheBrainMaskOnlyIfItMay) {
  const Phantom head = make_head_phantom({.size = {96, 96, 96}, .spacing = {2, 2, 2}});
  write("imagesTr/head_0000", head.image, head.grid);
  write("labelsTr/head",
        Mask::where({96, 96, 96},
                    [](Point p) { return std::abs(p[0] - 48) < 2 && std::abs(p[1] - 48) < 2; })
            .on(Device::cpu()),
        head.grid);
  models::Settings settings = models::Settings::defaults(models::Modality::ct);
  settings.zero_outside_mask = true;
  settings.spacing_mm.reset();
  const Split split{{}, open().cases};
  EXPECT_THAT(prepare_cases(split, settings, {}, true),
              ElementsAre(HasSubstr("outside the brain mask")));
  EXPECT_THROW(prepare_cases(split, settings, {}, false), FaultyCases);
}

TEST_F(DataSetFolder, KeepsAGivenCenterline) {
  test::write_toy_dataset(folder.path(), 1);
  const ToyCase toy(0);
  const Mask line = Mask::where({16, 24, 24}, [](Point p) { return p[0] == 1 && p[1] == 2; });
  write("centerlinesTr/toy0", line.on(Device::cpu()), toy.grid);
  EXPECT_EQ(Mask::of(read_case(open().cases[0]).centerline), line);
}

TEST_F(DataSetFolder, RunsCenterlinesStraightToTheRegionsEdge) {
  const kernels::Extent extent{32, 48, 48};
  const io::Grid grid{{48, 48, 32}, {}};
  const Mask region = Mask::where(extent, [](Point p) { return p[2] >= 12 && p[2] < 36; });
  write("regionsTr/a", region.on(Device::cpu()), grid);
  for (const double slope : {0.0, 0.3, 0.6, 1.0}) {
    for (const double radius : {2.2, 3.3, 5.2}) {
      const auto off_axis = [=](Point p) {
        return std::hypot(p[0] - 16, (p[1] - 24 - slope * (p[2] - 24)) / std::hypot(1, slope));
      };
      const Tensor tube =
          Mask::where(extent, [&](Point p) { return off_axis(p) < radius; }).on(Device::cpu());
      write("imagesTr/a_0000", tube, grid);
      write("labelsTr/a", tube, grid);
      std::set<int64_t> columns;
      double farthest = 0;
      for (const Point p : Mask::of(read_case(open().cases[0]).centerline).points()) {
        columns.insert(p[2]);
        farthest = std::max(farthest, off_axis(p));
      }
      EXPECT_LT(farthest, 1.5) << slope << " " << radius;
      EXPECT_THAT(columns.size(), AllOf(testing::Ge(22), testing::Le(24)))
          << slope << " " << radius;
    }
  }
}

TEST(RealDataSet, OpensThePairs) {
  const auto folder = test::external_data("data/pairs");
  if (!folder) GTEST_SKIP() << "DTUNET_TEST_DATA is not set";
  const DataSet set = DataSet::open(*folder);
  EXPECT_EQ(set.cases.size(), 9);
  EXPECT_EQ(set.folds[0].validation.size(), 3);
  EXPECT_EQ(set.modality, models::Modality::mr);
}

TEST(RawDownload, IsPointedToConvert) {
  const test::TempFolder folder;
  std::filesystem::create_directories(folder / "Normal-002/MRA");
  EXPECT_THAT(test::error_of([&] { DataSet::open(folder.path()); }),
              testing::HasSubstr("dtunet convert"));
}

}  // namespace
}  // namespace dtunet::train
