#include "train/distributed/ranks.hpp"

#include <cstdlib>
#include <map>

#include <gmock/gmock.h>
#include <sched.h>
#include <unistd.h>

#include "kernels/nn/elementwise.hpp"
#include "kernels/runtime/capture.hpp"
#include "tensor/error.hpp"
#include "tensor/gpu.hpp"
#include "tests/train/launched.hpp"
#include "train/distributed/world.hpp"

namespace dtunet::train {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;

using Variables = std::map<std::string, std::string>;

/// Sets variables for a scope.
class Environment {
 public:
  explicit Environment(Variables variables) : variables_(std::move(variables)) {
    for (const auto& [name, value] : variables_) setenv(name.c_str(), value.c_str(), 1);
  }
  ~Environment() {
    for (const auto& variable : variables_) unsetenv(variable.first.c_str());
  }
  Environment(const Environment&) = delete;
  Environment& operator=(const Environment&) = delete;

 private:
  Variables variables_;
};

RankInfo rank_info_under(const Variables& variables) {
  const Environment environment(variables);
  return RankInfo::from_launcher();
}

TEST(RankInfo, ComesFromEachLauncher) {
  EXPECT_THAT(rank_info_under({{"PMI_SIZE", "8"},
                               {"PMI_RANK", "5"},
                               {"MPI_LOCALRANKID", "1"},
                               {"MPI_LOCALNRANKS", "4"}}),
              FieldsAre(5, 8, 1, 4));
  const Environment srun({{"SLURM_STEP_NUM_TASKS", "7"},
                          {"SLURM_PROCID", "3"},
                          {"SLURM_LOCALID", "1"},
                          {"SLURM_STEP_TASKS_PER_NODE", "2(x3),1"}});
  EXPECT_THAT(RankInfo::from_launcher(), FieldsAre(3, 7, 1, 2));
  EXPECT_THAT(rank_info_under({{"OMPI_COMM_WORLD_SIZE", "12"},
                               {"OMPI_COMM_WORLD_RANK", "10"},
                               {"OMPI_COMM_WORLD_LOCAL_RANK", "2"},
                               {"OMPI_COMM_WORLD_LOCAL_SIZE", "4"}}),
              FieldsAre(10, 12, 2, 4));
}

TEST(RankInfo, AnSbatchScriptIsOneProcess) {
  EXPECT_THAT(rank_info_under({{"SLURM_NTASKS", "4"}, {"SLURM_PROCID", "0"}}),
              FieldsAre(0, 1, 0, 1));
}

TEST(RankInfo, SoIsTheShellOfSrunPtyButNotATaskThatItStarts) {
  const Environment shell(
      {{"SLURM_STEP_NUM_TASKS", "4"}, {"SLURM_PROCID", "0"}, {"SLURM_PTY_PORT", "40000"}});
  EXPECT_EQ(RankInfo::from_launcher().count, 1);
  EXPECT_EQ(rank_info_under({{"PMI_SIZE", "4"}, {"PMI_RANK", "0"}}).count, 1);
  EXPECT_EQ(rank_info_under({{"SLURM_TASK_PID", std::to_string(getpid())}}).count, 4);
  EXPECT_EQ(rank_info_under({{"OMPI_COMM_WORLD_SIZE", "2"}, {"OMPI_COMM_WORLD_RANK", "1"}}).count,
            2);
}

TEST(RankInfo, ACountWithoutARankIsAnError) {
  EXPECT_THAT(test::error_of([] { rank_info_under({{"PMI_SIZE", "2"}}); }), HasSubstr("2 ranks"));
  EXPECT_THAT(test::error_of([] { rank_info_under({{"PMI_SIZE", "2"}, {"PMI_RANK", "2"}}); }),
              HasSubstr("2 ranks"));
}

TEST(Ranks, AloneNothingIsSummed) {
  const Ranks ranks;
  EXPECT_EQ(ranks.rank(), 0);
  EXPECT_EQ(ranks.device("cpu"), Device::cpu());
  EXPECT_TRUE(ranks.any(true));
  EXPECT_FALSE(ranks.any(false));
  const Tensor values = Tensor::from<float>({1, 2}, {2});
  ranks.process_group(Device::cpu()).all_reduce(values);
  EXPECT_THAT(values.to_vector<float>(), ElementsAre(1, 2));
}

/// Each test runs once to start the ranks, and then once in each of them.
class TwoRanks : public test::WithMpi {
 protected:
  void in_each_rank(const std::function<void()>& body, const std::string& options = "") const {
    if (in_a_rank()) return body();
    const Outcome outcome = relaunch(options);
    EXPECT_EQ(outcome.status, 0) << outcome.output;
    EXPECT_THAT(outcome.output, HasSubstr("PASSED  ] 1 test"));
  }
};

/// With two terms, a sum has the same bits in either order.
template <class T>
void expect_recorded_sums(const Ranks& ranks, const kernels::ProcessGroup& process_group,
                          Device device, int64_t count) {
  const auto term = [](int rank, int64_t i) { return T(1) / static_cast<T>(3 + rank + i); };
  std::vector<T> mine(count);
  std::vector<T> want(count);
  for (int64_t i = 0; i < count; ++i) {
    mine[i] = term(ranks.rank(), i);
    want[i] = term(0, i) + term(1, i);
  }
  const Tensor input = Tensor::from(mine, {count}, device);
  kernels::Capture step(device, [&] {
    Tensor copy = kernels::leaky_relu(input, 1);
    process_group.all_reduce(copy);
    return copy;
  });
  for (int replay = 0; replay < 3; ++replay) EXPECT_EQ(step.replay().to_vector<T>(), want);
}

void expect_sums(const Ranks& ranks, Device device) {
  const kernels::ProcessGroup process_group = ranks.process_group(device);
  EXPECT_EQ(process_group.world_size, 2);
  expect_recorded_sums<double>(ranks, process_group, device, 3);
  expect_recorded_sums<float>(ranks, process_group, device, 300'001);
  EXPECT_THAT(
      test::error_of([&] { process_group.all_reduce(Tensor::zeros({1}, DType::bf16, device)); }),
      HasSubstr("bf16"));
}

TEST_F(TwoRanks, VoteAndSumInARecording) {
  in_each_rank([] {
    const Ranks ranks;
    EXPECT_TRUE(ranks.any(ranks.rank() == 1));
    EXPECT_FALSE(ranks.any(false));
    expect_sums(ranks, Device::cpu());
  });
}

TEST_F(TwoRanks, SumBetweenGpusInAGraph) {
  if (const std::string why = gpu::obstacle(1); !why.empty())
    GTEST_SKIP() << "needs two GPUs: " << why;
  in_each_rank([] {
    const Ranks ranks;
    ASSERT_EQ(ranks.device("auto"), Device::cuda(ranks.rank()));
    expect_sums(ranks, ranks.device("auto"));
  });
}

int own_core_count() {
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof cores, &cores);
  return CPU_COUNT(&cores);
}

TEST_F(TwoRanks, ShareAllCoresDespiteTheDefaultBinding) {
  in_each_rank(
      [] {
        share_cores_among_ranks();
        const char* outside = std::getenv("CORES");
        ASSERT_NE(outside, nullptr);
        EXPECT_GE(own_core_count(), std::stoi(outside));
        EXPECT_EQ(cpu_threads(), std::max(1, own_core_count() / 2));
      },
      fmt::format("-x CORES={}", own_core_count()));
}

TEST_F(TwoRanks, KeepTheUsersBindingAndThreads) {
  in_each_rank(
      [] {
        share_cores_among_ranks();
        EXPECT_EQ(own_core_count(), 1);
        EXPECT_EQ(cpu_threads(), 3);
      },
      "--bind-to hwthread:overload-allowed -x OMP_NUM_THREADS=3");
}

TEST_F(TwoRanks, AreRefusedIfMpiSeesOthersThanTheLauncherToldOf) {
  in_each_rank([] {
    const Environment wrong(Variables{{"OMPI_COMM_WORLD_SIZE", "3"}});
    EXPECT_THAT(test::error_of([] { const Ranks ranks; }), HasSubstr("3 ranks but MPI joined 2"));
  });
}

TEST_F(TwoRanks, OneThatFailsIsHeardAndEndsTheOther) {
  if (!in_a_rank()) {
    const Outcome outcome = relaunch();
    EXPECT_EQ(outcome.status, 1) << outcome.output;
    EXPECT_THAT(outcome.output, HasSubstr("the disk is full"));
    return;
  }
  fmt::print(stderr, "{}\n", test::error_of([] {
               const Ranks ranks;
               if (ranks.rank() == 1) fail("the disk is full");
               ranks.any(false);
             }));
}

}  // namespace
}  // namespace dtunet::train
