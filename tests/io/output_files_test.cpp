#include "io/files/output_files.hpp"

#include <csignal>
#include <thread>

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/files/interrupts.hpp"
#include "tests/io/test_files.hpp"
#include "tests/support/support.hpp"

namespace dtunet::io {
namespace {

namespace fs = std::filesystem;
using test::names_in;
using test::read_file;
using testing::ElementsAre;
using testing::HasSubstr;

class Outputs : public testing::Test {
 protected:
  Outputs() { test::write_file(old, "old"); }

  void expect_untouched() const {
    EXPECT_THAT(names_in(folder.path()), ElementsAre("old"));
    EXPECT_EQ(read_file(old), "old");
  }

  test::TempFolder folder;
  fs::path old = folder / "old";
};

void expect_refused(OutputFiles& outputs, const fs::path& path, const std::string& cause) {
  EXPECT_THAT(test::error_of([&] { outputs.check(path); }), HasSubstr(cause));
  EXPECT_THAT(test::error_of([&] { outputs.add(path, bytes_of("new")); }), HasSubstr(cause));
}

TEST_F(Outputs, AppearTogetherOnCommit) {
  OutputFiles outputs;
  outputs.check(folder / "a/b/fresh");
  expect_untouched();
  outputs.add(folder / "a/b/fresh", bytes_of("one"));
  outputs.add(old, bytes_of("two"));
  EXPECT_FALSE(fs::exists(folder / "a/b/fresh"));
  EXPECT_EQ(read_file(old), "old");
  outputs.commit();
  EXPECT_EQ(read_file(folder / "a/b/fresh"), "one");
  EXPECT_EQ(read_file(old), "two");
  EXPECT_THAT(names_in(folder.path()), ElementsAre("a", "old"));
}

TEST_F(Outputs, VanishWithoutCommit) {
  OutputFiles().add(old, bytes_of("new"));
  expect_untouched();
}

TEST_F(Outputs, FollowTheUmaskAndSymbolicLinks) {
  fs::create_symlink(old, folder / "link");
  OutputFiles outputs;
  const mode_t before = umask(027);
  outputs.add(folder / "link", bytes_of("new"));
  umask(before);
  outputs.commit();
  EXPECT_TRUE(fs::is_symlink(folder / "link"));
  EXPECT_EQ(read_file(old), "new");
  EXPECT_EQ(static_cast<int>(fs::status(old).permissions()), 0640);
}

TEST_F(Outputs, NeverReplaceAnInput) {
  fs::create_symlink(old, folder / "soft");
  fs::create_hard_link(old, folder / "hard");
  fs::create_directory_symlink(folder.path(), folder / "here");
  OutputFiles outputs({folder / "absent", folder / "soft"});
  for (const char* name : {"old", "soft", "hard", "here/old", "missing/../soft"}) {
    expect_refused(outputs, folder / name, "would overwrite the input");
  }
}

TEST_F(Outputs, RefuseWhatCannotBeARegularFile) {
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  OutputFiles outputs;
  expect_refused(outputs, folder / "pipe", "device or a pipe");
  expect_refused(outputs, folder.path(), "is a folder");
  expect_refused(outputs, folder / "fresh/", "is a folder");
  expect_refused(outputs, old / "below/deeper", "cannot write");
  expect_refused(outputs, folder / std::string(300, 'x'), "too long");
  expect_refused(outputs, folder / "fresh" / std::string(300, 'x'), "too long");
  expect_refused(outputs, "", "empty");
}

TEST_F(Outputs, RefuseOneNameTwice) {
  OutputFiles outputs;
  outputs.add(old, bytes_of("first"));
  EXPECT_THAT(test::error_of([&] { outputs.add(folder / "./old", bytes_of("second")); }),
              HasSubstr("two outputs"));
  outputs.commit();
  EXPECT_EQ(read_file(old), "first");
}

TEST_F(Outputs, CommitNothingIfOneTargetIsBlocked) {
  OutputFiles outputs;
  outputs.add(old, bytes_of("new"));
  outputs.add(folder / "second", bytes_of("new"));
  fs::create_directory(folder / "second");
  EXPECT_THAT(test::error_of([&] { outputs.commit(); }), HasSubstr("is a folder"));
  EXPECT_EQ(read_file(old), "old");
}

TEST_F(Outputs, FullDiskLosesNothing) {
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{1000, before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const std::string message = test::error_of([&] {
    OutputFiles outputs;
    outputs.add(folder / "fits", Bytes(10));
    outputs.add(old, Bytes(5000));
    outputs.commit();
  });
  setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);
  EXPECT_THAT(message, HasSubstr("old: cannot write: File too large; make room"));
  expect_untouched();
}

TEST_F(Outputs, ThreadsAddAtOnce) {
  OutputFiles outputs;
  const std::vector<std::string> names{"a", "b", "c", "d", "e", "f"};
  std::vector<std::jthread> threads;
  threads.reserve(names.size());
  for (const std::string& name : names) {
    threads.emplace_back([&, name] { outputs.add(folder / "new" / name, bytes_of(name)); });
  }
  threads.clear();
  outputs.commit();
  EXPECT_EQ(names_in(folder / "new"), names);
  for (const std::string& name : names) EXPECT_EQ(read_file(folder / "new" / name), name);
}

TEST_F(Outputs, CommitNothingIfOneWasRemovedMeanwhile) {
  OutputFiles outputs;
  outputs.add(old, bytes_of("new"));
  outputs.add(folder / "below/second", bytes_of("new"));
  fs::remove_all(folder / "below");
  EXPECT_THAT(test::error_of([&] { outputs.commit(); }), HasSubstr("second: was removed"));
  EXPECT_EQ(read_file(old), "old");
}

TEST_F(Outputs, WaitForAnotherJobsCommitButNotForEver) {
  const int other = open(folder.path().c_str(), O_RDONLY);
  ASSERT_EQ(flock(other, LOCK_EX), 0);
  OutputFiles outputs;
  outputs.add(old, bytes_of("new"));
  const auto start = std::chrono::steady_clock::now();
  outputs.commit();
  EXPECT_GE(std::chrono::steady_clock::now() - start, std::chrono::seconds(1));
  EXPECT_EQ(read_file(old), "new");
  close(other);
}

TEST_F(Outputs, OfOtherMachinesAreClearedAwayAfterADay) {
  for (const auto& [name, hours] :
       {std::pair{".dtunet-a-1-0.tmp", 23}, {".dtunet-b-1-0.tmp", 25}, {"old", 25}}) {
    test::write_file(folder / name, "old");
    fs::last_write_time(folder / name,
                        fs::file_time_type::clock::now() - std::chrono::hours(hours));
  }
  OutputFiles().add(old, bytes_of("new"));
  EXPECT_THAT(names_in(folder.path()), ElementsAre(".dtunet-a-1-0.tmp", "old"));
}

using OutputsDeathTest = Outputs;

TEST_F(OutputsDeathTest, TheNextJobClearsAwayWhatAKilledOneLeft) {
  const auto killed_job = [&] {
    OutputFiles outputs;
    outputs.add(old, bytes_of("new"));
    raise(SIGKILL);
  };
  EXPECT_EXIT(killed_job(), testing::KilledBySignal(SIGKILL), "");
  EXPECT_EQ(names_in(folder.path()).size(), 2);
  OutputFiles().add(old, bytes_of("new"));
  expect_untouched();
}

TEST_F(OutputsDeathTest, InterruptLeavesNoTemporaryFile) {
  const auto interrupted_job = [&] {
    discard_outputs_on_interrupt();
    OutputFiles outputs;
    outputs.add(old, bytes_of("new"));
    kill(getpid(), SIGTERM);
    sleep(10);
  };
  EXPECT_EXIT(interrupted_job(), testing::KilledBySignal(SIGTERM), "");
  expect_untouched();
}

}  // namespace
}  // namespace dtunet::io
