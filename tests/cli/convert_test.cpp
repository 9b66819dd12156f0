#include <cmath>

#include "io/centerlines/centerlines.hpp"
#include "tests/cli/program.hpp"
#include "tests/io/test_files.hpp"
#include "tests/train/toy_dataset.hpp"

namespace dtunet::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// A synthetic subject in the TubeTK data set's layout: one vessel along k through voxel (9, 20),
/// with a radius of three voxels. Its tube is given in voxels, as in that data set.
class Convert : public Program {
 protected:
  static constexpr int kSide = 32;

  static bool in_vessel(int index) {
    return std::hypot(index % kSide - 9, index / kSide % kSide - 20) < 3.1;
  }

  void write_subject(const std::string& subject, const std::string& scan, int tube_i = 9) const {
    std::vector<uint16_t> voxels(kSide * kSide * kSide);
    for (int i = 0; i < std::ssize(voxels); ++i) voxels[i] = (in_vessel(i) ? 600 : 100) + i % 7;
    write_file(folder / subject / "MRA" / scan,
               "ObjectType = Image\nNDims = 3\nElementSpacing = 0.5 0.5 0.8\nDimSize = 32 32 32\n"
               "ElementType = MET_USHORT\nElementDataFile = LOCAL\n" +
                   raw_bytes(voxels));
    write_file(
        folder / subject / "AuxillaryData/VascularNetwork.tre",
        fmt::format(
            "ObjectType = Scene\nNDims = 3\nNObjects = 1\nObjectType = Tube\nNDims = 3\nID = 1\n"
            "ElementSpacing = 0.5 0.5 0.8\nPointDim = x y z r\nNPoints = 2\nPoints = \n"
            "{0} 20 0 3.1\n{0} 20 31 3.1\n",
            tube_i));
  }

  nlohmann::json converted(const std::string& arguments) const {
    const Outcome outcome = dtunet("convert --json " + arguments);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.json();
  }

  void expect_mask(const std::string& name, bool (*is_set)(int)) const {
    const std::vector<uint8_t> mask = io::read_mask(folder / name).voxels.to_vector<uint8_t>();
    std::vector<uint8_t> expected(kSide * kSide * kSide);
    for (int i = 0; i < std::ssize(expected); ++i) expected[i] = is_set(i) ? 1 : 0;
    EXPECT_TRUE(mask == expected) << name;
  }
  static bool on_axis(int index) { return index % (kSide * kSide) == 20 * kSide + 9; }
};

TEST_F(Convert, CommandsReadAndWriteEveryVolumeFormat) {
  converted("scan.nii.gz scans/a.nhdr");
  converted("scans/a.nhdr scans/b.mhd");
  EXPECT_THAT(files_in("scans"), ElementsAre("a.nhdr", "a.raw.gz", "b.mhd", "b.zraw"));
  EXPECT_EQ(dtunet("info scans/b.mhd").out, dtunet("info scan.nii.gz").out);

  converted("scans/b.mhd scans/a.nii");
  converted("scans/b.mhd scans/b.seg.nrrd");
  const Outcome outcome = dtunet("extract scans -o out --model mr --mask none");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_TRUE(text_of("out/a_lumen.nii.gz") == text_of("out/b_lumen.nii.gz"));
  EXPECT_EQ(dtunet("thin out/b_lumen.nii.gz -o thin.mhd").status, 0);
  EXPECT_TRUE(io::read_mask(folder / "thin.mhd").grid.matches(tube.grid));
  EXPECT_TRUE(files_in(".").contains("thin.zraw"));
}

TEST_F(Convert, TubesBecomeMasksAndAMaskBecomesLines) {
  write_subject("s", "x.mha");
  const std::string tubes = "s/AuxillaryData/VascularNetwork.tre";
  converted(tubes + " tubes.vtp");
  EXPECT_EQ(converted("tubes.vtp tubes.nrrd --like s/MRA/x.mha")["holds"], "tube mask");
  expect_mask("tubes.nrrd", in_vessel);
  converted(tubes + " line.mha --like s/MRA/x.mha --centerline");
  expect_mask("line.mha", on_axis);

  converted("line.mha line.mrk.json");
  const std::vector<io::Polyline> lines = io::read_centerlines(folder / "line.mrk.json").lines;
  ASSERT_EQ(lines.size(), 1U);
  for (const io::Point& point : lines[0].points)
    EXPECT_LT(std::hypot(point[0] + 4.5, point[1] + 10), 0.01);
  EXPECT_THAT(dtunet("convert line.mrk.json again.nii --like line.mha").err,
              HasSubstr("has no radii"));
  expect_mask("again.nii", on_axis);
}

TEST_F(Convert, DrawsLinesOfNoStatedCoordinatesOnlyOnTheirVessel) {
  const io::Grid grid{{21, 21, 5}, {{{{1, 0, 0, -10}, {0, 1, 0, -10}, {0, 0, 1, 0}}}}};
  std::vector<float> voxels(21 * 21 * 5, 100);
  for (int k = 0; k < 5; ++k) voxels[(k * 21 + 14) * 21 + 15] = 600;
  write_volume(folder / "head.nii", Tensor::from(voxels, grid.shape()), grid);
  write_file(folder / "ras.swc", "1 0 5.1 4.1 0 1 -1\n2 0 5.1 4.1 3.9 1 1\n");
  write_file(folder / "lps.swc", "1 0 -5.1 -4.1 0 1 -1\n2 0 -5.1 -4.1 3.9 1 1\n");
  converted("ras.swc a.nii --like head.nii");
  expect_error(dtunet("convert lps.swc b.nii --like head.nii"), 1, "--coordinates");
  converted("lps.swc b.nii --like head.nii --coordinates lps");
  EXPECT_TRUE(text_of("a.nii") == text_of("b.nii"));
}

TEST_F(Convert, RefusesWhatItCannotMean) {
  write_subject("s", "x.mha");
  expect_error(dtunet("convert a.swc b.nii"), 2, "add --like SCAN");
  expect_error(dtunet("convert a.mha b.nii --like scan.nii.gz"), 2, "need a centerline file");
  expect_error(dtunet("convert a.swc b.vtp --centerline"), 2, "a volume as OUT");
  expect_error(dtunet("convert scan.nii.gz b.png"), 1, "names no format");
  expect_error(dtunet("convert s/MRA/x.mha b.swc"), 1, "neither labels nor probabilities");
  expect_error(dtunet("convert a.swc scan.nii.gz --like scan.nii.gz"), 1, "would overwrite");
  expect_error(dtunet("convert s data"), 1, "no TubeTK subject");
}

TEST_F(Convert, TheTubeTkDataSetTrains) {
  write_subject("download/Designed Database/Normal-002", "Normal002-MRA.mha");
  write_subject("download/Designed Database/Normal-003", "renamed.mha");
  write_file(folder / "download/Designed Database/Normal-001/MRA/Normal001-MRA.mha", "unread");
  const nlohmann::json result = converted("download data");
  EXPECT_EQ(result["cases"], (nlohmann::json{"Normal-002", "Normal-003"}));
  EXPECT_EQ(result["without_tubes"], nlohmann::json{"Normal-001"});
  EXPECT_THAT(text_of(".err"), AllOf(HasSubstr("Normal-001"), Not(HasSubstr("no brighter"))));
  expect_mask("data/labelsTr/Normal-002.nii.gz", in_vessel);
  expect_mask("data/centerlinesTr/Normal-003.nii.gz", on_axis);

  const Outcome outcome =
      dtunet("train data -o run --steps 2 --width 4 --patch 16,16,16 --batch 2 --threads 1");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_TRUE(files_in("run").contains("model.safetensors"));
}

TEST_F(Convert, FaultyTubeTkSubjectsAreNamedAndTheRestGoOn) {
  write_subject("download/Normal-002", "x.mha", 200);
  write_subject("download/Normal-003", "x.mha", 25);
  const Outcome outcome = dtunet("convert download data");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, testing::ContainsRegex("Normal-002/[^\n]*outside the scan"));
  EXPECT_THAT(outcome.err, testing::ContainsRegex("Normal-003/[^\n]*no brighter"));
  EXPECT_THAT(files_in("data/imagesTr"), ElementsAre("Normal-003_0000.nii.gz"));

  write_file(folder / "other/dataset.json", "{}");
  expect_error(dtunet("convert download other"), 1, "another data set");
}

TEST_F(Convert, ADataFilesNameIsNotMistakenForAKeywordOrAPattern) {
  for (const std::string name : {"LISTING.mhd", "LIST x.nhdr", " lead.mhd"}) {
    ASSERT_EQ(dtunet("convert scan.nii.gz '" + name + "'").status, 0);
    EXPECT_THAT(text_of(name), HasSubstr("./" + name.substr(0, 4)));
    EXPECT_EQ(io::read_volume(folder / name).voxels.to_vector<float>(),
              tube.image.to_vector<float>());
  }
  expect_error(dtunet("convert scan.nii.gz '50% stenosis.mhd'"), 1, "pattern");
  EXPECT_EQ(dtunet("convert scan.nii.gz '50% stenosis.mha'").status, 0);
}

}  // namespace
}  // namespace dtunet::test
