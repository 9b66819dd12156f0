// What the commands replace, and what they tell of their inputs' paths.

#include "io/files/receipts.hpp"
#include "tests/cli/program.hpp"
#include "tests/io/test_files.hpp"

namespace dtunet::test {
namespace {

namespace fs = std::filesystem;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class EarlierResults : public Program {
 protected:
  static inline const std::string kExtract = "extract scan.nii.gz -o out --model m --threads 1 ";

  void SetUp() override {
    Program::SetUp();
    const std::string weights = fixture("dtunet4.weights.safetensors");
    ASSERT_EQ(dtunet("import '" + weights + "' -o m --patch 32,32,32").status, 0);
    save("a/mask.nii.gz", tube.lumen, tube.grid);
    save("b/mask.nii.gz", other.lumen, other.grid);
  }

  /// The call fails and leaves the file as it is, and with --overwrite replaces or removes it.
  void expect_kept(const std::string& call, const std::string& file, const std::string& cause) {
    const std::string before = text_of(file);
    const Outcome outcome = dtunet(call);
    expect_error(outcome, 1, cause);
    EXPECT_THAT(outcome.err, HasSubstr("--overwrite"));
    EXPECT_EQ(text_of(file), before) << call;
    EXPECT_EQ(dtunet(call + " --overwrite").status, 0) << call;
    EXPECT_NE(text_of(file), before) << call;
    EXPECT_EQ(dtunet(call).status, 0) << call;
  }

  Tube other{{40, 32, 32}, {0.5, 0.5, 0.5}};
};

TEST_F(EarlierResults, ACorrectedLumenIsKeptHoweverItWasSaved) {
  save("out/scan_lumen.nii.gz", tube.lumen, tube.grid);
  expect_kept(kExtract, "out/scan_lumen.nii.gz", "scan_lumen.nii.gz: exists, and dtunet has no");
  write_file(folder / "out/scan_lumen.nii.gz", text_of("a/mask.nii.gz"));  // in place
  expect_kept(kExtract, "out/scan_lumen.nii.gz", "scan_lumen.nii.gz: was changed");
}

TEST_F(EarlierResults, ThoseOfAnotherScanAreKeptAndThoseOfAMovedOneReplaced) {
  ASSERT_EQ(dtunet(kExtract).status, 0);
  fs::rename(folder / "scan.nii.gz", folder / "a/scan.nii.gz");
  EXPECT_EQ(dtunet("extract a/scan.nii.gz -o out --model m").status, 0);
  save("scan.nii.gz", other.image, other.grid);
  expect_kept(kExtract, "out/scan_lumen.nii.gz", "result of another input");
  save("a/scan.nii.gz", tube.lumen, tube.grid);
  expect_error(dtunet("graph a/scan.nii.gz -o out"), 1, "result of another input");
}

TEST_F(EarlierResults, EveryCommandKeepsThoseOfAnotherInputAndFollowsACorrectedMask) {
  for (const auto& [call, file] : {std::pair{"graph {}/mask.nii.gz -o out", "out/mask_graph.json"},
                                   {"thin {}/mask.nii.gz -o line.nii", "line.nii"},
                                   {"convert {}/mask.nii.gz mask.nhdr", "mask.raw.gz"}}) {
    save("b/mask.nii.gz", other.lumen, other.grid);
    ASSERT_EQ(dtunet(fmt::format(fmt::runtime(call), "a")).status, 0);
    const std::string of_a = text_of(file);
    expect_kept(fmt::format(fmt::runtime(call), "b"), file, "result of another input");
    save("b/mask.nii.gz", tube.lumen, tube.grid);
    EXPECT_EQ(dtunet(fmt::format(fmt::runtime(call), "b")).status, 0);
    EXPECT_EQ(text_of(file), of_a);
  }
}

TEST_F(EarlierResults, EveryCommandKeepsTheUsersOwnFile) {
  for (const auto& [call, file] :
       {std::pair{"export m -o w.safetensors", "w.safetensors"},
        {"import w.safetensors -o n --like m", "n"},
        {"evaluate a a --csv scores.csv", "scores.csv"},
        {"phantom -o . --size 32,32,32 --spacing 3,3,3", "phantom_lumen.nii.gz"}}) {
    write_file(folder / file, "mine");
    expect_kept(std::string(call) + " -q", file, "no record");
  }
}

TEST_F(EarlierResults, NoOutdatedFormatStaysBesideANewGraph) {
  const std::string graph = "graph a/mask.nii.gz -o out ";
  ASSERT_EQ(dtunet(graph + "--formats swc,graphml").status, 0);
  ASSERT_EQ(dtunet(graph + "--formats swc --no-report").status, 0);
  EXPECT_THAT(files_in("out"), ElementsAre("mask_branches.csv", "mask_graph.json", "mask_graph.swc",
                                           "mask_graph.vtp"));
  std::ofstream(folder / "out/mask_graph.swc", std::ios::app) << "# checked\n";
  expect_kept(graph, "out/mask_graph.swc", "mask_graph.swc: was changed");
  ASSERT_EQ(dtunet(kExtract + "--no-report").status, 0);
  EXPECT_THAT(files_in("out"), Not(Contains("scan_report.html")));
}

TEST_F(EarlierResults, AReceiptMayLieBesideItsFile) {
  const fs::path file = folder / "line.nii";
  write_file(file, "old");
  write_file(io::receipt_file(file),
             io::receipt_for(io::bytes_of("old"), io::Origin::of_file(folder / "a/mask.nii.gz")));
  expect_error(dtunet("thin b/mask.nii.gz -o line.nii"), 1, "another input");
  EXPECT_EQ(dtunet("thin a/mask.nii.gz -o line.nii").status, 0);
}

TEST_F(EarlierResults, HoldTheNameOfNoFolder) {
  // A file without an orientation gives a warning.
  const auto save_unplaced = [&](const std::string& name, const Tensor& voxels) {
    io::Volume volume = io::make_volume(voxels, tube.grid);
    volume.stored.qform_code = volume.stored.sform_code = 0;
    write_file(folder / name, std::string(io::text_of(io::encode_volume(name, voxels, volume))));
  };
  save_unplaced("Secret/x.nii", tube.image);
  save_unplaced("Secret/Secret/x.nii", tube.lumen);
  fs::copy(folder / "m", folder / "Secret/m");
  for (const char* call :
       {"extract Secret --mask Secret/Secret/x.nii --model Secret/m -o Secret/out",
        "graph $PWD/Secret/Secret/x.nii --scan Secret/x.nii -o Secret/out"}) {
    fs::remove_all(folder / "Secret/out");
    ASSERT_EQ(dtunet(std::string(call) + " --formats swc,graphml,markups").status, 0) << call;
    EXPECT_THAT(text_of("Secret/out/x_report.html"), HasSubstr("\"x.nii: has neither qform"));
    for (const std::string& file : files_in("Secret/out"))
      EXPECT_EQ(text_of("Secret/out/" + file).find("Secret"), std::string::npos) << file;
  }
}

}  // namespace
}  // namespace dtunet::test
