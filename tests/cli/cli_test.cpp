// The program as a user calls it.

#include "kernels/topology/components.hpp"
#include "tests/cli/program.hpp"
#include "tests/support/numbers.hpp"
#include "vessel/geometry/orientation.hpp"

namespace dtunet {
namespace {

using test::Outcome;
using test::Program;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST_F(Program, ExtractWritesThreeFilesOnTheScansGrid) {
  const Outcome outcome = dtunet("extract scan.nii.gz -o out --model ct --json");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(files_in("out"), ElementsAre("scan_branches.csv", "scan_centerline.nii.gz",
                                           "scan_graph.json", "scan_graph.vtp", "scan_lumen.nii.gz",
                                           "scan_report.html", "scan_summary.json"));
  const io::Volume lumen = io::read_mask(folder / "out/scan_lumen.nii.gz");
  EXPECT_TRUE(lumen.grid.matches(tube.grid));
  EXPECT_GT(test::dice(lumen.voxels, tube.lumen), 0.8);
  const auto summary = nlohmann::json::parse(text_of("out/scan_summary.json"));
  EXPECT_EQ(summary, outcome.json()["scans"][0]);
  EXPECT_EQ(summary["lumen_voxels"], kernels::count_foreground(lumen.voxels));
}

TEST_F(Program, ExtractSaysWhichModelItChoseOrAsksForOne) {
  std::ranges::fill(tube.image.slice(0, 4).span<float>(), -1000);
  save("air.nii", tube.image, tube.grid);
  EXPECT_THAT(dtunet("extract air.nii -o out").err, HasSubstr("model ct"));
  save("vessels_alone.nii", tube.lumen, tube.grid);
  expect_error(dtunet("extract vessels_alone.nii -o out2"), 1, "--model");
  EXPECT_THAT(files_in("out2"), IsEmpty());
}

TEST_F(Program, OneBadScanIsReportedAndTheRestGoOn) {
  save("in/<b>=1+1.nii.gz", tube.image, tube.grid);
  save("in/scan.nii", tube.image, tube.grid);
  std::ofstream(folder / "in/cut.nii.gz") << text_of("scan.nii.gz").substr(0, 5000);
  const Outcome outcome =
      dtunet("extract missing.nii scan.nii.gz in ./scan.nii.gz -o out --model ct --json -q");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 3);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("missing.nii"), HasSubstr("cut.nii.gz"),
                                 HasSubstr("in/scan.nii: its results would overwrite")));
  EXPECT_EQ(outcome.json()["scans"][1]["name"], "<b>=1+1");
  EXPECT_EQ(outcome.json()["failed"].size(), 3);
  EXPECT_EQ(files_in("out").size(), 14);
}

TEST_F(Program, AFolderCanBeItsOwnOutputTwice) {
  save("in/a.nii.gz", tube.image, tube.grid);
  for (int run = 0; run < 2; ++run) EXPECT_EQ(dtunet("extract in -o in --model ct").status, 0);
  EXPECT_EQ(files_in("in").size(), 8);
}

TEST_F(Program, NoInputIsOverwritten) {
  save("scan_lumen.nii.gz", tube.lumen, tube.grid);
  const std::string before = text_of("scan_lumen.nii.gz");
  expect_error(dtunet("extract scan.nii.gz --mask scan_lumen.nii.gz -o . --model ct"), 1, "input");
  expect_error(dtunet("thin scan_lumen.nii.gz -o ./scan_lumen.nii.gz"), 1, "input");
  EXPECT_EQ(text_of("scan_lumen.nii.gz"), before);
}

TEST_F(Program, AFullDiskLeavesNoFile) {
  expect_error(dtunet("mask scan.nii.gz -o out/mask.nii --modality ct", "ulimit -f 8;"), 1,
               "out/mask.nii");
  EXPECT_THAT(files_in("out"), IsEmpty());
}

TEST_F(Program, AMaskMayBeStoredInAnotherOrderButNotOnAnotherGrid) {
  const kernels::AxisMap map{{1, 2, 0}, {true, false, false}};
  save("mask.nii", kernels::permute(tube.lumen, map), vessel::permuted(tube.grid, map));
  ASSERT_EQ(dtunet("extract scan.nii.gz -o out --model ct --mask mask.nii").status, 0);
  EXPECT_GT(test::dice(io::read_mask(folder / "out/scan_lumen.nii.gz").voxels, tube.lumen), 0.8);
  save("mask.nii", tube.lumen, {tube.grid.size, io::Affine::scaling({0.5, 0.5, 0.51})});
  expect_error(dtunet("extract scan.nii.gz -o out --model ct --mask mask.nii"), 1, "grid");
}

TEST_F(Program, ThinFindsTheAxisByEitherMethod) {
  save("lumen.nii", tube.lumen, tube.grid);
  for (const std::string method : {"parallel", "lee"}) {
    EXPECT_NEAR(dtunet("thin lumen.nii -o line.nii.gz --json --method " + method)
                    .json()["voxels"]
                    .get<int>(),
                40, 8);
    EXPECT_LT(tube.mean_mm_from_axis(io::read_mask(folder / "line.nii.gz").voxels), 0.5);
  }
}

TEST_F(Program, AnImportedModelIsDescribedAndRuns) {
  const std::string weights =
      fmt::format("'{}'", test::fixture("dtunet4.weights.safetensors").string());
  ASSERT_EQ(dtunet("import " + weights + " -o m.safetensors --modality mr --spacing 0").status, 0);
  const auto facts = dtunet("info m.safetensors --json").json();
  EXPECT_EQ(facts["architecture"]["width"], 4);
  EXPECT_TRUE(facts["spacing_mm"].is_null());
  EXPECT_EQ(dtunet("extract scan.nii.gz -o out --model m.safetensors --json")
                .json()["scans"][0]["modality"],
            "mr");
  expect_error(dtunet("extract scan.nii.gz -o out --model " + weights), 1, "dtunet import");
}

TEST_F(Program, BenchPrintsALineForACase) {
  const auto line = dtunet("bench dtunet-infer --width 4").json();
  EXPECT_EQ(line["case"], "dtunet-infer");
  EXPECT_GT(line["ms"], 0);
  EXPECT_GT(line["peak_mib"], 0);
}

TEST_F(Program, AWrongCallHasStatus2AndEveryCommandAnExample) {
  expect_error(dtunet(""), 2, "--help");
  expect_error(dtunet("segment scan.nii.gz"), 2, "segment");
  expect_error(dtunet("extract scan.nii.gz"), 2, "--output");
  expect_error(dtunet("extract scan.nii.gz -o out --device tpu"), 2, "tpu");
  expect_error(dtunet("thin scan.nii.gz -o x.nii --threads 0"), 2, "--threads");
  expect_error(dtunet("extract scan.nii.gz -o out --device cuda:99"), 1, "cuda:99");
  for (const std::string command :
       {"extract", "mask", "thin", "train", "import", "phantom", "bench", "info"}) {
    EXPECT_THAT(dtunet(command + " --help").out, HasSubstr("Example:\n  dtunet " + command));
  }
}

}  // namespace
}  // namespace dtunet
