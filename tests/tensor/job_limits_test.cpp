#include "tensor/job_limits.hpp"

#include "tests/io/test_files.hpp"
#include "tests/support/support.hpp"

namespace dtunet {
namespace {

class JobLimits : public testing::Test {
 protected:
  void write(const std::string& name, const std::string& text) const {
    test::write_file(folder / name, text + '\n');
  }

  test::TempFolder folder;
  ControlGroups groups{folder / "self", folder.path()};
};

TEST_F(JobLimits, AreTheLeastOfTheJobsOwnGroupAndThoseAbove) {
  write("self", "0::/slurm/job_7/step_0");
  write("slurm/memory.max", "max");
  write("slurm/cpu.max", "max 100000");
  EXPECT_EQ(groups.free_bytes(), std::nullopt);
  EXPECT_EQ(groups.cores(), std::nullopt);

  write("slurm/job_7/memory.max", "9000");
  write("slurm/job_7/memory.stat", "file 5000\nanon 1000");
  write("slurm/job_7/step_0/memory.max", "8500");
  write("slurm/job_8/memory.max", "10");
  write("slurm/job_7/cpu.max", "250000 100000");
  EXPECT_EQ(groups.free_bytes(), 8000);
  EXPECT_EQ(groups.cores(), 3);
}

TEST_F(JobLimits, OfVersion1AreFoundEvenWhereAContainerHidesThePath) {
  write("self", "5:cpuset:/other\n4:memory:/slurm/job_7\n1:cpu,cpuacct:/docker/abc\n0::/");
  write("memory/memory.limit_in_bytes", "9223372036854771712");
  write("cpu/cpu.cfs_quota_us", "-1");
  write("cpu/cpu.cfs_period_us", "100000");
  EXPECT_EQ(groups.free_bytes(), std::nullopt);
  EXPECT_EQ(groups.cores(), std::nullopt);

  write("memory/slurm/job_7/memory.limit_in_bytes", "9000");
  write("memory/slurm/job_7/memory.stat", "cache 70\nrss 1\ntotal_rss 2000");
  write("cpu/cpu.cfs_quota_us", "50000");
  EXPECT_EQ(groups.free_bytes(), 7000);
  EXPECT_EQ(groups.cores(), 1);
}

}  // namespace
}  // namespace dtunet
