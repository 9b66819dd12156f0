// dtunet train --resume, after real signals.

#include <csignal>
#include <map>

#include "io/safetensors.hpp"
#include "tests/cli/job.hpp"
#include "tests/cli/training_program.hpp"
#include "train/data/dataset.hpp"

namespace dtunet {
namespace {

namespace fs = std::filesystem;
using test::Job;
using testing::HasSubstr;

class Resume : public test::TrainingProgram {
 protected:
  static inline const std::string kRun = kTiny + "--steps 30 --rate 0.01 --set validate_every=6 ";

  Job start(const std::string& arguments) const {
    return Job(fmt::format("cd '{}' && exec '{}' train data -o run {} 2>job.err",
                           folder.path().string(), program().string(), arguments));
  }

  int64_t logged_steps() const { return std::ranges::count(text_of("run/log.csv"), '\n') - 1; }

  bool is_writing() const {
    return std::ranges::any_of(files_in("run"), [](auto& name) { return name.ends_with(".tmp"); });
  }

  std::map<std::string, fs::file_time_type> times() const {
    std::map<std::string, fs::file_time_type> all;
    for (const std::string& name : files_in("run"))
      all[name] = fs::last_write_time(folder / "run" / name);
    return all;
  }
};

TEST_F(Resume, AfterCtrlCAndSigtermGivesTheBitsOfAnUnbrokenRun) {
  trained(kRun + "-o unbroken");
  for (const int signal : {SIGINT, SIGTERM}) {
    const int64_t before = std::max<int64_t>(logged_steps(), 0);
    Job job = start(signal == SIGINT ? kRun + "--set checkpoint_seconds=0" : "--resume");
    job.wait_until([&] { return logged_steps() > before + 1; });
    EXPECT_EQ(job.stop(signal), 128 + signal);
    EXPECT_THAT(text_of("job.err"),
                HasSubstr(fmt::format("after step {}; add --resume", logged_steps())));
  }
  trained("-o run --resume");
  expect_same_files("unbroken", "run");
}

TEST_F(Resume, OnPhantomsGivesTheBitsOfAnUnbrokenRun) {
  const std::string run = "train --recipe mr --patch 16,16,16 --batch 2 --steps 12 --threads 1 ";
  ASSERT_EQ(dtunet(run + "-o unbroken").status, 0);
  Job job(fmt::format("cd '{}' && exec '{}' {} -o run --set checkpoint_seconds=0 2>job.err",
                      folder.path().string(), program().string(), run));
  job.wait_until([&] { return logged_steps() >= 2; });
  job.stop(SIGTERM);
  ASSERT_EQ(dtunet("train -o run --resume").status, 0);
  EXPECT_TRUE(text_of("run/model.safetensors") == text_of("unbroken/model.safetensors"));
  EXPECT_LT(fs::file_size(folder / "run/model.safetensors"), 10'000'000);
  EXPECT_THAT(dtunet("info run/model.safetensors").out, HasSubstr("from synthetic phantoms"));
  expect_error(train("-o other --recipe ct"), 1, "leave the data set out");
}

TEST_F(Resume, InEachStageOfACascadeAndBetweenThemGivesTheBitsOfAnUnbrokenRun) {
  const std::string run = kTiny + "--recipe cascade --steps 30 --set validate_every=4 ";
  trained(run + "-o unbroken");
  for (const int64_t steps : {3, 10, 14, 20, 24}) {
    Job job = start(run + "--resume --set checkpoint_seconds=0");
    job.wait_until([&] { return logged_steps() >= steps; });
    job.stop(steps % 10 == 0 ? SIGKILL : SIGTERM);
  }
  trained("-o run --resume");
  expect_same_files("unbroken", "run");
}

TEST_F(Resume, AfterKillsInTheMiddleOfWritingGivesTheBitsOfAnUnbrokenRun) {
  trained(kRun + "-o unbroken");
  // Before the first checkpoint, and then between a model and its checkpoint.
  for (const int64_t steps : {-1, 1, 6, 7, 12, 18}) {
    Job job = start(kRun + "--resume --set checkpoint_seconds=0");
    job.wait_until([&] { return logged_steps() >= steps && is_writing(); });
    EXPECT_EQ(job.stop(SIGKILL), -SIGKILL) << text_of("job.err");
  }
  trained("-o run --resume");
  expect_same_files("unbroken", "run");
}

TEST_F(Resume, TakesMoreStepsAndLeavesAFinishedRunAlone) {
  trained(kTiny + "-o unbroken --steps 4 --set validate_every=2");
  trained(kTiny + "-o run --steps 2 --set validate_every=2 --resume");
  const auto finished = trained("-o run --resume --steps 4");
  expect_same_files("unbroken", "run");
  const auto before = times();
  EXPECT_EQ(trained("-o run --resume"), finished);
  EXPECT_EQ(times(), before);
}

TEST_F(Resume, WarnsThatOtherThreadsGiveOtherBits) {
  trained(kTiny + "-o run --steps 1 --device cpu");
  EXPECT_THAT(train("-o run --resume --steps 2 --device cpu --threads 2").err,
              HasSubstr("was on 1 x 1 CPU thread"));
}

TEST_F(Resume, RefusesAnotherMeaningOfTheLabels) {
  trained(kTiny + "-o run --steps 1");
  std::ofstream(folder / "data/dataset.json") << R"({"labels": {"vessel": 1, "ignore": 2}})";
  expect_error(train("-o run --resume --steps 2 -q"), 1, "another meaning by dataset.json");
}

TEST_F(Resume, AllFoldsThatCouldNotBeginLeaveTheFolderFree) {
  EXPECT_THAT(train("-o run --fold all --patch 512,512,512 --batch 1024").err, HasSubstr("memory"));
  trained(kTiny + "-o run --steps 1");
}

TEST_F(Resume, RefusesOtherSettingsAndCasesByName) {
  trained(kTiny + "-o run --steps 2");
  const auto before = times();
  expect_error(train(kTiny + "-o run"), 1, "--resume");
  expect_error(train("-o run --resume --seed 1"), 1, "seed 0, not 1");
  expect_error(train("-o run --resume --recipe unet-lumen"), 1, "architecture");

  const train::Case changed = train::DataSet::open(folder / "data").cases[2];
  const io::Volume image = io::read_volume(changed.image);
  image.voxels.span<float>()[0] += 1;
  save(changed.image, image.voxels, image.grid);
  expect_error(train("-o run --resume --steps 3"), 1, changed.name + " has other files");
  EXPECT_EQ(times(), before);
}

TEST_F(Resume, RefusesACheckpointThatIsNewerDamagedOrGone) {
  trained(kTiny + "-o run --steps 1");
  const fs::path path = folder / "run/checkpoint.safetensors";
  const io::TensorFile good = io::read_safetensors(path);
  const auto resume_with = [&](const std::string& key, const std::string& value) {
    io::TensorFile changed = good;
    changed.metadata[key] = value;
    std::ofstream(path) << io::text_of(io::encode_safetensors(changed));
    return train("-o run --resume");
  };
  expect_error(resume_with("dtunet.checkpoint_version", "2"), 1, "format 2");
  expect_error(resume_with("cases", "{"), 1, "damaged");
  fs::remove(path);
  expect_error(train("-o run --resume"), 1, "no checkpoint");
}

TEST_F(Resume, AfterAFullDiskGivesTheBitsOfAnUnbrokenRun) {
  const std::string run = kTiny + "--set validate_every=2 ";
  trained(run + "-o unbroken --steps 4");
  trained(run + "-o run --steps 2");
  // Room for a model, but not for a checkpoint.
  const test::Outcome full = dtunet("train data -o run --resume --steps 4", "ulimit -f 3000;");
  EXPECT_EQ(full.status, 1);
  EXPECT_THAT(full.err,
              HasSubstr("make room or choose another place, and --resume goes on from step 2"));
  trained("-o run --resume");
  expect_same_files("unbroken", "run");
}

TEST_F(Resume, AJobWhoseFolderWasMovedLeavesTheNextRunThereAlone) {
  Job first = start(kTiny + "--steps 1000000 --set validate_every=1000000");
  first.wait_until([&] { return fs::exists(folder / "run/checkpoint.safetensors"); });
  fs::rename(folder / "run", folder / "moved");
  trained(kTiny + "-o run --steps 1 --seed 1");
  const auto before = times();
  EXPECT_EQ(first.stop(SIGTERM), 1);
  EXPECT_THAT(text_of("job.err"), HasSubstr("was moved or removed"));
  EXPECT_EQ(times(), before);
}

TEST_F(Resume, ASecondJobInTheFolderIsRefused) {
  Job first = start(kTiny + "--steps 1000000");
  first.wait_until([&] { return fs::exists(folder / "run/checkpoint.safetensors"); });
  expect_error(train("-o run --resume"), 1, "another job");
  EXPECT_EQ(first.stop(SIGTERM), 128 + SIGTERM);
}

}  // namespace
}  // namespace dtunet
