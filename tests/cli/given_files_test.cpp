#include "io/centerlines/centerlines.hpp"
#include "tests/cli/program.hpp"

namespace dtunet::test {
namespace {

using testing::HasSubstr;

/// What the commands make of the files that come with a scan.
class GivenFiles : public Program {
 protected:
  /// A u8 volume with `value(i, j, k)` in each voxel.
  void draw(const std::string& name, int (*value)(int, int, int)) const {
    const Tensor voxels = Tensor::empty(tube.grid.shape(), DType::u8);
    uint8_t* next = voxels.data<uint8_t>();
    for (int k = 0; k < 32; ++k) {
      for (int j = 0; j < 36; ++j)
        for (int i = 0; i < 40; ++i) *next++ = static_cast<uint8_t>(value(i, j, k));
    }
    save(name, voxels, tube.grid);
  }

  static int line(int i, int j, int /*k*/) { return i == 9 && j == 20 ? 1 : 0; }
  static int rod(int i, int j, int /*k*/) {
    return std::abs(i - 9) < 3 && std::abs(j - 20) < 3 ? 1 : 0;
  }

  void write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories((folder / name).parent_path());
    std::ofstream(folder / name) << text;
  }

  nlohmann::json scores(const std::string& arguments) const {
    const Outcome outcome = dtunet("evaluate --json -q " + arguments);
    EXPECT_EQ(outcome.status, 0);
    EXPECT_EQ(outcome.err, "");
    const nlohmann::json all = outcome.json();
    return all.contains("cases") ? all["cases"][0] : all;
  }
};

TEST_F(GivenFiles, EvaluateLeavesOutWhatTheDataSetIgnores) {
  draw("found/a.nii", rod);
  draw("set/labelsTr/a.nii", [](int i, int j, int k) { return k < 16 ? rod(i, j, k) : 2; });
  draw("set/other/a.nii", [](int i, int j, int k) { return 2 * rod(i, j, k); });
  draw("set/labelsTs/a.nii", [](int i, int j, int k) { return k < 16 ? rod(i, j, k) : 2; });
  write("set/dataset.json", R"({"labels": {"ignore": 2}, "channel_names": {"0": "a", "1": "b"}})");
  for (const char* pair :
       {"found set/labelsTr", "found set/labelsTr/", "found/a.nii set/labelsTr/a.nii",
        "found set/labelsTs", "found set/other"})
    EXPECT_EQ(scores(pair).at("dice"), 1) << pair;
  write("set/dataset.json", R"({"labels": {"ignore": "2"}})");
  expect_error(dtunet("evaluate found set/labelsTr"), 1, "/labels/ignore");
}

TEST_F(GivenFiles, EvaluateFollowsTheDataSetsClassesAndRegions) {
  draw("found/a.nii", rod);
  draw("set/labelsTr/a.nii", [](int i, int j, int k) {
    return k >= 16 ? 0 : i > 30 ? 2 : rod(i, j, k);
  });
  draw("set/regionsTr/a.nii", [](int /*i*/, int /*j*/, int k) { return k < 16 ? 1 : 0; });
  write("set/dataset.json", R"({"labels": {"vessel": 1}})");
  expect_error(dtunet("evaluate found set/labelsTr -q"), 1, "holds the value 2");
  write("set/dataset.json", R"({"labels": {"vessel": 1, "bone": 2}, "vessel_labels": [1]})");
  EXPECT_EQ(scores("found set/labelsTr").at("dice"), 1);
}

TEST_F(GivenFiles, EvaluatePlacesTheTruthAsTheDataSetSays) {
  draw("found/a_centerline.nii", line);
  write("set/centerlinesTr/a.swc", "1 0 9 20 0 1 -1\n2 0 9 20 31 1 1\n");
  write("set/dataset.json", R"({"coordinates": "voxels"})");
  // The line is sampled midway between the voxels' centres.
  EXPECT_NEAR(scores("found set/centerlinesTr").at("ascd_mm"), 0.25, 1e-6);
}

TEST_F(GivenFiles, EvaluatePrefersAPlainlyNamedLumenToItsCenterline) {
  draw("found/a.nii", rod);
  draw("found/a_centerline.nii", line);
  draw("truth/a.nii", rod);
  EXPECT_EQ(scores("found truth").at("dice"), 1);
  EXPECT_EQ(scores("found truth --predicted-is centerline").value("dice", nlohmann::json()),
            nullptr);
}

TEST_F(GivenFiles, LumenKeepsTheAnnotationsDataFileAndBlamesTheRightFile) {
  draw("lines.nii", line);
  ASSERT_EQ(dtunet("convert lines.nii vessel.nhdr").status, 0);
  std::filesystem::rename(folder / "vessel.nhdr", folder / "lines.nhdr");
  const std::string before = text_of("vessel.raw.gz");
  const Outcome refused = dtunet("lumen scan.nii.gz lines.nhdr -o vessel.nhdr");
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, HasSubstr("input"));
  EXPECT_EQ(text_of("vessel.raw.gz"), before);

  const Outcome missing = dtunet("lumen scan.nii.gz nope.swc -o out.nii");
  expect_error(missing, 1, "nope.swc: cannot read");
  EXPECT_THAT(missing.err, testing::Not(HasSubstr("scan.nii.gz")));
}

TEST_F(GivenFiles, AScanIsNotTakenForAMaskWithoutAWord) {
  draw("lines.nii", line);
  expect_error(dtunet("lumen lines.nii scan.nii.gz -o out.nii"), 1, "scan.nii.gz: its values");
  expect_error(dtunet("convert scan.nii.gz out.swc"), 1, "scan.nii.gz: its values");
  draw("block.nii", [](int i, int /*j*/, int /*k*/) { return i < 15 ? 1 : 0; });
  expect_error(dtunet("convert block.nii out.swc"), 1, "block.nii: over a quarter");
  const Outcome graph = dtunet("graph block.nii -o out");
  EXPECT_EQ(graph.status, 0);
  EXPECT_THAT(graph.err, HasSubstr("block.nii: over a quarter"));
}

TEST_F(GivenFiles, ConvertLinksTheDotsOfAMask) {
  draw("dots.nii", [](int i, int j, int k) { return k % 3 == 0 ? line(i, j, k) : 0; });
  ASSERT_EQ(dtunet("convert dots.nii dots.vtp").status, 0);
  const std::vector<io::Polyline> lines = io::read_centerlines(folder / "dots.vtp", {}).lines;
  ASSERT_EQ(lines.size(), 1);
  EXPECT_NEAR(std::abs(lines[0].points.back()[2] - lines[0].points.front()[2]), 15, 0.5);
}

}  // namespace
}  // namespace dtunet::test
