// extract with several ranks and with several models.

#include <fstream>

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "io/files/output_files.hpp"
#include "io/volume/volume.hpp"
#include "models/model_file.hpp"
#include "tests/support/tube.hpp"
#include "tests/train/launched.hpp"

namespace dtunet {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

void save(const fs::path& path, const io::Bytes& bytes) {
  io::OutputFiles files;
  files.add(path, bytes);
  files.commit();
}

void save_scan(const fs::path& path) {
  const test::Tube tube({32, 32, 32}, {0.5, 0.5, 0.5});
  save(path, io::encode_volume(path, tube.image, io::make_volume(tube.image, tube.grid)));
}

/// Its weights are random, and few.
void save_model(const fs::path& path, models::Target target = models::Target::lumen) {
  models::Model model = models::import_weights(test::fixture("dtunet4.weights.safetensors"),
                                               {.window = {{32, 32, 32}}});
  model.settings.target = target;
  save(path, models::encode_model(model));
}

class Extract : public test::Shell {
 protected:
  void SetUp() override { save_model(folder / "m"); }

  Outcome extract(const std::string& arguments, const std::string& variables = "") const {
    return run(variables + R"( "$DTUNET" extract )" + arguments);
  }

  Outcome as_rank(int rank, int count, const std::string& arguments) const {
    return extract(arguments + " --model m",
                   fmt::format("SLURM_STEP_NUM_TASKS={} SLURM_PROCID={}", count, rank));
  }

  nlohmann::json summary(const std::string& name) const {
    return nlohmann::json::parse(std::ifstream(folder / ("out/" + name + "_summary.json")));
  }
};

TEST_F(Extract, RanksTakeTurnsEvenWhenOneStartsAfterAnotherHasWrittenThere) {
  for (const std::string name : {"a", "b", "c"}) save_scan(folder / ("in/" + name + ".nii.gz"));
  EXPECT_THAT(as_rank(0, 2, "in -o in").output,
              AllOf(HasSubstr("[1/3] a:"), Not(HasSubstr("[2/")), HasSubstr("[3/3] c:")));
  EXPECT_THAT(as_rank(1, 2, "in -o in").output,
              AllOf(Not(HasSubstr("[1/")), HasSubstr("[2/3] b:"), Not(HasSubstr("[3/"))));
  EXPECT_EQ(std::distance(fs::directory_iterator(folder / "in"), {}), 24);
}

TEST_F(Extract, ARankBehindAScriptMustBeToldWhetherToShare) {
  for (const std::string name : {"a", "b"}) save_scan(folder / ("in/" + name + ".nii"));
  const auto in_script = [&](const std::string& options) {
    return run(fmt::format(
        R"(SLURM_STEP_NUM_TASKS=2 SLURM_PROCID=1 sh -c '"$DTUNET" extract in --model m {}; exit $?')",
        options));
  };
  const Outcome untold = in_script("-o untold");
  EXPECT_EQ(untold.status, 1);
  EXPECT_THAT(untold.output, HasSubstr("--ranks alone"));
  EXPECT_THAT(in_script("-o shared --ranks share").output,
              AllOf(Not(HasSubstr("[1/2]")), HasSubstr("[2/2]")));
  EXPECT_THAT(in_script("-o all --ranks alone").output,
              AllOf(HasSubstr("[1/2]"), HasSubstr("[2/2]")));
}

TEST_F(Extract, NamesClashAcrossRanksAndASpareRankMustBeToldThatItIs) {
  save_scan(folder / "x/a.nii");
  save_scan(folder / "y/a.nii");
  const Outcome second = as_rank(1, 3, "x y -o out");
  EXPECT_EQ(second.status, 1);
  EXPECT_THAT(second.output, HasSubstr("would overwrite those of x/a.nii"));
  const Outcome spare = as_rank(2, 3, "x y -o out");
  EXPECT_EQ(spare.status, 1);
  EXPECT_THAT(spare.output, HasSubstr("--ranks alone"));
  EXPECT_EQ(as_rank(2, 3, "x y -o out --ranks share").status, 0);
  EXPECT_FALSE(fs::exists(folder / "out"));
}

TEST_F(Extract, TheThreadsOptionOverridesARanksShare) {
  save_scan(folder / "a.nii");
  EXPECT_THAT(as_rank(1023, 1024, "a.nii -o out").output, HasSubstr("on 1 thread"));
  EXPECT_THAT(as_rank(1023, 1024, "a.nii -o out --threads 2").output, HasSubstr("on 2 thread"));
}

TEST_F(Extract, EachModelOptionTakesOneName) {
  save_scan(folder / "a.nii");
  save_scan(folder / "b.nii");
  save_model(folder / "n");
  const Outcome outcome = extract("-o out --model m --model n a.nii b.nii");
  ASSERT_EQ(outcome.status, 0) << outcome.output;
  for (const std::string name : {"a", "b"}) EXPECT_EQ(summary(name)["model"], "m + n");
  EXPECT_EQ(summary("a")["windows"], 2);
  EXPECT_EQ(summary("a")["note"], "");
}

TEST_F(Extract, AnotherTargetIsExplainedAndJoinsNoEnsembleOfLumens) {
  save_scan(folder / "a.nii");
  save_model(folder / "heat", models::Target::heatmap);
  EXPECT_THAT(extract("a.nii -o out --model heat").output, HasSubstr("band around the centerline"));
  EXPECT_EQ(summary("a")["target"], "heatmap");
  EXPECT_THAT(summary("a")["note"].get<std::string>(), HasSubstr("a_lumen"));
  const Outcome mixed = extract("a.nii -o out --model m --model heat");
  EXPECT_EQ(mixed.status, 1);
  EXPECT_THAT(mixed.output, AllOf(HasSubstr("m + heat"), HasSubstr("one modality and target")));
}

using ExtractUnderMpirun = test::WithMpi;

TEST_F(ExtractUnderMpirun, ARankThatFailsDoesNotEndTheOther) {
  save_model(folder / "m");
  save_scan(folder / "b.nii");
  // Rank 1 starts later than mpirun would wait after a failure.
  const Outcome outcome = mpirun(
      "--mca odls_base_sigkill_timeout 0 sh -c 'sleep $OMPI_COMM_WORLD_RANK; "
      R"(exec "$DTUNET" extract missing.nii b.nii -o out --model m')");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.output, HasSubstr("missing.nii"));
  EXPECT_TRUE(fs::exists(folder / "out/b_lumen.nii.gz")) << outcome.output;
}

}  // namespace
}  // namespace dtunet
