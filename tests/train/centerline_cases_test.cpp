#include <gmock/gmock.h>

#include "io/centerlines/centerlines.hpp"
#include "kernels/topology/components.hpp"
#include "kernels/volume/maps.hpp"
#include "tests/cli/program.hpp"
#include "tests/io/test_files.hpp"
#include "tests/vessel/lumen/phantoms.hpp"
#include "train/data/fingerprints.hpp"
#include "vessel/geometry/tubes.hpp"

namespace dtunet::train {
namespace {

namespace fs = std::filesystem;
using kernels::count_foreground;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// A data set with the image of one case, `a`.
class OnlyCenterlines : public test::Program {
 protected:
  void SetUp() override { save("imagesTr/a_0000.nii.gz", phantom.scan, phantom.grid); }

  DataSet open() const { return DataSet::open(folder.path()); }
  CaseVolumes first_case() const { return read_case(open().cases[0]); }
  double dice(const Tensor& lumen) const { return phantom.score(lumen).dice; }

  std::vector<std::string> faults() const {
    try {
      open();
    } catch (const FaultyCases& error) {
      return error.faults;
    }
    return {};
  }

  void write(const std::string& name, const std::string& text) const {
    fs::create_directories((folder / name).parent_path());
    test::write_file(folder / name, text);
  }

  /// A row for each of the line's points in the scan. The format gets RAS, the voxel and a count.
  std::string rows(const std::string& format) const {
    std::string text;
    int count = 0;
    for (const io::Point& at : phantom.line.points) {
      const io::Point index = phantom.grid.to_world.inverse()(at);
      if (std::ranges::min(index) < -1 || std::ranges::max(index) > phantom.grid.size[0]) continue;
      text += fmt::format(fmt::runtime(format), at[0], at[1], at[2], index[0], index[1], index[2],
                          count + 1, count == 0 ? -1 : count, -at[0], -at[1]);
      ++count;
    }
    return text;
  }

  void write_swc(const std::string& name) const { write(name, rows("{6} 0 {0} {1} {2} 9 {7}\n")); }

  test::LumenPhantom phantom{{}};
  Tensor line = vessel::draw_centerlines({phantom.line}, phantom.grid);
};

TEST_F(OnlyCenterlines, GenerateTheLumenOnce) {
  save("centerlinesTr/a.nii.gz", line, phantom.grid);
  const DataSet set = open();
  EXPECT_THAT(set.warnings, IsEmpty());
  EXPECT_THAT(set.notes, ElementsAre(AllOf(HasSubstr("1 of 1"), HasSubstr("validation Dice"))));
  // No lumen could be found in this image.
  save("imagesTr/a_0000.nii.gz", line, phantom.grid);
  const CaseVolumes volumes = read_case(set.folds[0].training[0]);
  EXPECT_GT(dice(volumes.lumen), 0.93);
  EXPECT_EQ(volumes.centerline.to_vector<uint8_t>(), line.to_vector<uint8_t>());
}

TEST_F(OnlyCenterlines, ComeAsPointsInEitherFolderButNotInBoth) {
  write_swc("labelsTr/a.swc");
  write("labelsTr/notes.txt", "no points");
  EXPECT_GT(dice(first_case().lumen), 0.93);
  write_swc("centerlinesTr/a.swc");
  EXPECT_THAT(faults(), ElementsAre(HasSubstr("both hold its lines")));
  fs::remove_all(folder / "labelsTr");
  EXPECT_GT(dice(first_case().lumen), 0.93);
}

TEST_F(OnlyCenterlines, TakeTheirCoordinatesFromTheDescription) {
  write("centerlinesTr/a.csv", "x,y,z\n" + rows("{3},{4},{5}\n"));
  EXPECT_THAT(faults(), ElementsAre(HasSubstr("\"coordinates\" in dataset.json")));
  write("dataset.json", R"({"coordinates": "voxels"})");
  EXPECT_GT(dice(first_case().lumen), 0.93);
  write("dataset.json", R"({"coordinates": "left"})");
  EXPECT_THAT(faults(), Contains(HasSubstr("/coordinates is \"left\"")));
}

TEST_F(OnlyCenterlines, KeepToTheirRegion) {
  const Tensor region = Tensor::zeros(phantom.grid.shape(), DType::u8);
  std::ranges::fill(region.slice(0, region.size(0) / 2).span<uint8_t>(), 1);
  save("regionsTr/a.nii.gz", region, phantom.grid);
  write_swc("centerlinesTr/a.swc");
  const Tensor lumen = first_case().lumen;
  EXPECT_EQ(count_foreground(kernels::logical_and_not(lumen, region)), 0);
  EXPECT_GT(dice(kernels::logical_or(lumen, kernels::logical_and_not(phantom.lumen, region))),
            0.93);
  EXPECT_GT(count_foreground(lumen),
            0.8 * count_foreground(kernels::logical_and(phantom.lumen, region)));
}

TEST_F(OnlyCenterlines, AreRecognisedInLabelsUnlessOtherLabelsAreLumens) {
  save("labelsTr/a.nii.gz", line, phantom.grid);
  const DataSet alone = open();
  EXPECT_THAT(alone.warnings, ElementsAre(HasSubstr("taken as centerlines")));
  EXPECT_GT(dice(read_case(alone.cases[0]).lumen), 0.93);

  save("imagesTr/b_0000.nii.gz", phantom.scan, phantom.grid);
  save("labelsTr/b.nii.gz", phantom.lumen, phantom.grid);
  const DataSet mixed = open();
  EXPECT_THAT(mixed.warnings, ElementsAre(HasSubstr("move it to centerlinesTr")));
  EXPECT_EQ(count_foreground(read_case(mixed.cases[0]).lumen), count_foreground(line));
  EXPECT_EQ(fingerprints_of({{alone.cases[0]}, {}}), fingerprints_of({{mixed.cases[0]}, {}}));
}

TEST_F(OnlyCenterlines, LeaveAGivenLumenAlone) {
  save("labelsTr/a.nii.gz", phantom.lumen, phantom.grid);
  write("labelsTr/a.vtp", "a mesh");
  write_swc("centerlinesTr/a.swc");
  EXPECT_THAT(open().notes, IsEmpty());
  const CaseVolumes volumes = first_case();
  EXPECT_EQ(dice(volumes.lumen), 1);
  EXPECT_GT(count_foreground(kernels::logical_and(volumes.centerline, line)),
            0.9 * count_foreground(line));
}

TEST_F(OnlyCenterlines, AreTubesInATreLabel) {
  const std::string points = rows("{8} {9} {2} 0.75\n");
  write("labelsTr/a.tre",
        fmt::format("ObjectType = Tube\nNDims = 3\nID = 1\nPointDim = x y z r\nNPoints = {}\n"
                    "Points =\n{}",
                    std::ranges::count(points, '\n'), points));
  EXPECT_THAT(open().notes, IsEmpty());
  // Half the vessel's radius, so a quarter of its volume.
  EXPECT_NEAR(1.0 * count_foreground(first_case().lumen) / count_foreground(phantom.lumen), 0.25,
              0.03);
}

TEST_F(OnlyCenterlines, Train) {
  write_swc("centerlinesTr/a.swc");
  const test::Outcome outcome = dtunet("train . -o run --width 4 --patch 16,16,16 --steps 1");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr("generated from their centerlines"));
}

TEST_F(OnlyCenterlines, GiveTheirLumenToTheCommand) {
  const std::string lumen = "lumen imagesTr/a_0000.nii.gz ";
  write_swc("a.swc");
  save("a.nii.gz", line, phantom.grid);
  for (const std::string lines : {"a.swc", "a.nii.gz"}) {
    const test::Outcome outcome = dtunet(lumen + lines + " -o out.nii.gz --json");
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_EQ(outcome.json()["segments"], 1);
    EXPECT_GT(dice(io::read_mask(folder / "out.nii.gz").voxels), 0.93);
  }
  save("empty.nii.gz", kernels::logical_and_not(line, line), phantom.grid);
  save("other.nii.gz", tube.lumen, tube.grid);
  expect_error(dtunet(lumen + "a.nii.gz -o a.nii.gz"), 1, "input");
  expect_error(dtunet(lumen + "empty.nii.gz -o x.nii.gz"), 1, "holds no centerline");
  expect_error(dtunet(lumen + "other.nii.gz -o x.nii.gz"), 1, "other.nii.gz: its grid");
  expect_error(dtunet(lumen + "a.nii.gz -o x.nii.gz --coordinates lps"), 2, "not for a mask");
}

}  // namespace
}  // namespace dtunet::train
