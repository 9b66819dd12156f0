#include "tests/train/launched.hpp"

#include <cstdlib>
#include <fstream>

#include <fmt/core.h>
#include <sys/wait.h>

#include "train/distributed/world.hpp"

namespace dtunet::test {

Shell::Outcome Shell::run(const std::string& line) const {
  const std::filesystem::path tests = std::filesystem::read_symlink("/proc/self/exe");
  const int status = std::system(
      fmt::format("cd '{}' && export TESTS='{}' DTUNET='{}' && ({}) </dev/null >.output 2>&1",
                  folder.path().string(), tests.string(), (tests.parent_path() / "dtunet").string(),
                  line)
          .c_str());
  std::ifstream output(folder / ".output");
  return {WEXITSTATUS(status), {std::istreambuf_iterator<char>(output), {}}};
}

void WithMpi::SetUp() {
  if (in_a_rank()) return;
  if (!train::world::is_built_in()) GTEST_SKIP() << "needs a build with MPI";
  if (run("mpirun --version | grep 'Open MPI'").status != 0)
    GTEST_SKIP() << "needs Open MPI's mpirun";
}

Shell::Outcome WithMpi::mpirun(const std::string& arguments) const {
  // Its own TMPDIR, because two mpiruns that start together race for one session folder.
  return run(
      "unset OMP_NUM_THREADS; TMPDIR=$PWD DTUNET_TEST_IN_RANK=1 "
      "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 "
      "OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_oob_tcp_if_include=lo "
      "timeout 120 mpirun -n 2 --host localhost:2 --mca btl self,vader --mca pml ob1 " +
      arguments);
}

bool WithMpi::in_a_rank() { return std::getenv("DTUNET_TEST_IN_RANK") != nullptr; }

Shell::Outcome WithMpi::relaunch(const std::string& mpirun_options) const {
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  return mpirun(fmt::format(R"({} "$TESTS" --gtest_color=no --gtest_filter={}.{})", mpirun_options,
                            test.test_suite_name(), test.name()));
}

}  // namespace dtunet::test
