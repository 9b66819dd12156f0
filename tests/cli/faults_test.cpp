// What a machine does to a job: full disks, closed streams, too little memory, other jobs.

#include "tests/cli/program.hpp"

namespace dtunet {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

class Faults : public test::Program {
 protected:
  static inline const std::string kExtract = "extract scan.nii.gz -o out --model m --threads 1 ";

  void SetUp() override {
    Program::SetUp();
    const std::string weights = test::fixture("dtunet4.weights.safetensors");
    ASSERT_EQ(dtunet("import '" + weights + "' -o m --patch 32,32,32").status, 0);
  }
};

TEST_F(Faults, AFullDiskKeepsTheEarlierResults) {
  ASSERT_EQ(dtunet(kExtract).status, 0);
  const auto names = files_in("out");
  const std::string summary = text_of("out/scan_summary.json");
  expect_error(dtunet(kExtract + "--overlap 0 -q", "ulimit -f 16;"), 1, "make room");
  EXPECT_EQ(files_in("out"), names);
  EXPECT_EQ(text_of("out/scan_summary.json"), summary);
}

TEST_F(Faults, AFolderThatCannotBeWrittenFailsABatchOnce) {
  save("other.nii.gz", tube.image, tube.grid);
  expect_error(dtunet("extract scan.nii.gz other.nii.gz -o m/out"), 1, "m/out: cannot write");
  expect_error(dtunet("extract scan.nii.gz -o ''"), 1, "name is empty");
}

TEST_F(Faults, AJobOutlivesItsLog) {
  // The pipe loses its only reader before the job starts.
  for (const std::string log : {"2>/dev/full", "2>&-", "2>&4"}) {
    std::filesystem::remove_all(folder / "out");
    const std::string broken_pipe = "rm -f pipe; mkfifo pipe; exec 3<>pipe 4>pipe 3<&-;";
    EXPECT_EQ(dtunet(kExtract + log, broken_pipe).status, 0) << log;
    EXPECT_EQ(files_in("out").size(), 7) << log;
  }
}

TEST_F(Faults, AResultThatCannotBePrintedIsAFailure) {
  save("lumen.nii.gz", tube.lumen, tube.grid);
  for (const std::string call : {"evaluate lumen.nii.gz lumen.nii.gz", "info m", "--help"}) {
    expect_error(dtunet(call + " >/dev/full"), 1, "cannot write to standard output");
    expect_error(dtunet(call + " >&-"), 1, "cannot write to standard output");
  }
}

TEST_F(Faults, HalfANiftiPairFailsAlone) {
  save("scans/b.nii.gz", tube.image, tube.grid);
  EXPECT_EQ(dtunet("extract scans -o out --model m", "echo x >scans/a.hdr;").status, 1);
  EXPECT_THAT(files_in("out"), testing::Contains("b_lumen.nii.gz"));
}

TEST_F(Faults, LackOfMemoryOrThreadsNamesTheWayOut) {
#ifdef __clang__
  GTEST_SKIP() << "needs GCC's OpenMP, and no sanitizer's claim on the address space";
#endif
  const std::string limit = "ulimit -v 2000000;";
  expect_error(dtunet("phantom -o out --size 900,900,900 --threads 1", limit), 1, "ulimit -v");
  const test::Outcome threadless = dtunet(
      "mask scan.nii.gz -o out/mask.nii --modality ct --threads 3", limit + " OMP_STACKSIZE=2G");
  EXPECT_EQ(threadless.status, 1);
  EXPECT_THAT(threadless.err, HasSubstr("give fewer --threads"));
  EXPECT_THAT(files_in("out"), IsEmpty());
}

}  // namespace
}  // namespace dtunet
