// DICOM in the commands.

#include <cmath>

#include "tests/cli/job.hpp"
#include "tests/cli/program.hpp"
#include "tests/io/synthetic_dicom.hpp"
#include "tests/io/test_files.hpp"

namespace dtunet::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::MatchesRegex;
using testing::Not;

class DicomProgram : public Program {
 protected:
  /// A vessel through brain, along the table.
  void SetUp() override {
    fs::create_directory(folder / "tmp");
    scan.columns = scan.rows = 32;
    scan.row_mm = 0.5;
    scan.slices_mm.clear();
    for (int k = 0; k < 24; ++k) scan.slices_mm.push_back(0.5 * k);
    scan.value = [](const io::Point& p) {
      const double noise = 10 * std::sin(1e3 * p[0] + 77 * p[1] * p[2]);
      return noise + (std::hypot(p[0] + 2, p[1] + 12) < 1.5 ? 350 : 35);
    };
  }

  Outcome run(const std::string& arguments, const std::string& variables = "") const {
    Outcome outcome = dtunet(arguments, "TMPDIR=tmp " + variables);
    EXPECT_THAT(files_in("tmp"), IsEmpty()) << arguments;
    return outcome;
  }

  SyntheticDicom scan;
};

TEST_F(DicomProgram, ExtractNamesNoPatient) {
  scan.write_slices(folder / "Secret $(x) 100%");
  const Outcome outcome = run("extract Secret* -o out --json");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const nlohmann::json summary = outcome.json()["scans"][0];
  const std::string name = summary["name"];
  EXPECT_THAT(name, MatchesRegex("series2_[0-9a-f]{8}"));
  EXPECT_EQ(summary["modality"], "ct");
  EXPECT_EQ(run("info Secret* --json").json()["name"], name);
  EXPECT_THAT(outcome.out, Not(HasSubstr("Secret")));
  ASSERT_EQ(files_in("out").size(), 7);
  for (const std::string& file : files_in("out")) {
    const std::string text = text_of("out/" + file);
    EXPECT_TRUE(file.starts_with(name));
    EXPECT_EQ((file.ends_with(".gz") ? zlib_gunzip(text) : text).find("Secret"), std::string::npos)
        << file;
  }
}

TEST_F(DicomProgram, SubfoldersAreTheSeriesOfAStudyOrTheScansOfACohort) {
  scan.write_slices(folder / "in/a");
  scan.series = 3;
  scan.origin[2] += 1;
  scan.write_slices(folder / "in/b");
  expect_error(run("extract in -o out"), 1, "choose one with --series");
  EXPECT_EQ(run("extract in -o out --series 3 --json").json()["scans"].size(), 1);
  scan.study = "1.2.4";
  scan.write_slices(folder / "in/b");
  EXPECT_EQ(run("extract in -o cohort --json").json()["scans"].size(), 2);
}

TEST_F(DicomProgram, OtherCommandsTakeItToo) {
  scan.write_multi_frame(folder / "in/frames");
  ASSERT_EQ(run("convert in scan.nrrd").status, 0);
  EXPECT_EQ(io::read_volume(folder / "scan.nrrd").voxels.to_vector<float>(),
            io::read_volume(folder / "in/frames").voxels.to_vector<float>());
  EXPECT_EQ(run("mask in/frames -o mask.nii --series 2").status, 0);
}

TEST_F(DicomProgram, SaysWhatIsWrong) {
  scan.modality = "PT";
  scan.write_slices(folder / "in");
  expect_error(run("extract in -o out"), 1, "neither CT nor MR");
  expect_error(run("extract in -o out", "PATH=/nowhere"), 1, "install the package dcm2niix");
  expect_error(run("extract in -o out", "TMPDIR=nowhere"), 1, "set TMPDIR");
  fs::remove(folder / "in/9");
  expect_error(run("extract in -o out"), 1, "in: slices are missing");
  EXPECT_THAT(files_in("out"), IsEmpty());
}

TEST_F(DicomProgram, AnInterruptEndsTheConverterAndLeavesNoCopy) {
  scan.write_slices(folder / "in");
  write_file(folder / "bin/dcm2niix",
             "#!/bin/sh\necho x >copy.nii\necho $$ >../../pid\nexec sleep 60\n");
  fs::permissions(folder / "bin/dcm2niix", fs::perms::owner_all);
  Job job(fmt::format("cd '{}' && PATH=$PWD/bin:$PATH TMPDIR=tmp exec '{}' info in",
                      folder.path().native(), program().native()));
  job.wait_until([&] { return text_of("pid").ends_with('\n'); });
  EXPECT_THAT(files_in("tmp"), ElementsAre(HasSubstr(".dtunet-")));
  EXPECT_EQ(job.stop(SIGINT), -SIGINT);
  EXPECT_THAT(files_in("tmp"), IsEmpty());
  EXPECT_NE(kill(std::stoi(text_of("pid")), 0), 0);
}

}  // namespace
}  // namespace dtunet::test
