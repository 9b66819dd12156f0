#include "io/output_files.hpp"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <climits>
#include <csignal>
#include <cstdio>
#include <thread>
#include <utility>

#include <fcntl.h>
#include <unistd.h>

#include "io/file_lock.hpp"
#include "io/temporary_files.hpp"
#include "io/volume_header.hpp"
#include "tensor/error.hpp"

namespace dtunet::io {
namespace {

namespace fs = std::filesystem;

std::atomic<bool> interrupts_deferred = false;
std::atomic<int> deferred_signal = 0;

/// Makes the processes of a machine take turns in a folder. It waits only so long, because a
/// user may have locked the folder around this very job.
class Turn {
 public:
  explicit Turn(const fs::path& folder) : folder_(open(folder.c_str(), O_RDONLY | O_CLOEXEC)) {
    lock_within(folder_, std::chrono::seconds(1));
  }
  ~Turn() { close(folder_); }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

 private:
  int folder_;
};

/// The first of these signals that is not deferred.
int wait_for_fatal(const sigset_t& signals) {
  using Clock = std::chrono::steady_clock;
  Clock::time_point first;
  while (true) {
    int number = 0;
    sigwait(&signals, &number);
    if (deferred_signal == 0) {
      if (!interrupts_deferred) return number;
      deferred_signal = number;
      first = Clock::now();
      if (isatty(STDERR_FILENO) != 0)
        std::fputs("\nsaving the work; another Ctrl-C gives it up\n", stderr);
    }
    // Launchers pass on a signal that the whole group has had already, so it comes twice.
    if (number == SIGINT && Clock::now() - first >= std::chrono::seconds(1)) return number;
  }
}

}  // namespace

OutputFiles::OutputFiles(std::vector<fs::path> inputs) : inputs_(std::move(inputs)) {
  for (size_t i = 0, named = inputs_.size(); i < named; ++i) {
    const std::vector<fs::path> companions = companion_files(inputs_[i]);
    inputs_.insert(inputs_.end(), companions.begin(), companions.end());
  }
}

OutputFiles::~OutputFiles() {
  for (const auto& staged : staged_) remove_temporary(staged.second);
}

fs::path OutputFiles::checked_target(const fs::path& path) const {
  const std::string& name = path.native();
  if (path.empty()) fail("the output's name is empty");
  if (path.filename().native().size() > NAME_MAX) fail_to_write(path, ENAMETOOLONG);
  std::error_code error;
  // Twice, because "missing/../link" shows its link only once the dots are gone.
  fs::path target = fs::weakly_canonical(fs::absolute(path), error);
  if (!error) target = fs::weakly_canonical(target, error);
  if (error) fail_to_write(path, error.value());

  const fs::file_status status = fs::status(target, error);
  if (!target.has_filename() || fs::is_directory(status))
    fail("{}: is a folder; name a file", name);
  if (!fs::exists(status)) return target;
  if (!fs::is_regular_file(status)) fail("{}: is a device or a pipe; name a regular file", name);
  for (const fs::path& input : inputs_) {
    if (fs::equivalent(target, input, error)) {
      fail("{}: would overwrite the input {}; choose another name", name, input.native());
    }
  }
  if (access(target.c_str(), W_OK) != 0) fail_to_write(path, errno);
  return target;
}

void OutputFiles::check(const fs::path& path) const {
  expect_writable(checked_target(path).parent_path(), path);
}

void OutputFiles::add(const fs::path& path, std::span<const std::byte> bytes) {
  const fs::path target = checked_target(path);
  std::error_code error;
  fs::create_directories(target.parent_path(), error);
  if (error) fail_to_write(path, error.value());
  const fs::path temporary = write_temporary(target.parent_path(), bytes, path);

  const std::scoped_lock lock(mutex_);
  if (std::ranges::any_of(staged_, [&](const auto& other) { return other.first == target; })) {
    remove_temporary(temporary);
    fail("{}: two outputs have this name; rename one of their inputs", path.native());
  }
  staged_.emplace_back(target, temporary);
}

void OutputFiles::commit() {
  const std::scoped_lock lock(mutex_);
  if (staged_.empty()) return;
  // Two jobs with the same outputs must not leave some of each.
  const Turn turn(staged_.front().first.parent_path());
  // An interrupt waits until all files are in place.
  const auto hold = hold_temporaries();
  for (const auto& [target, temporary] : staged_) {
    checked_target(target);
    if (access(temporary.c_str(), F_OK) != 0)
      fail("{}: was removed while it was being written; run the job again", target.native());
  }
  for (const auto& [target, temporary] : staged_) rename_temporary(temporary, target);
  staged_.clear();
}

void discard_outputs_on_interrupt() {
  std::signal(SIGXFSZ, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGUSR1}) {
    struct sigaction action {};
    sigaction(number, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&signals, number);  // Respects nohup.
  }
  // A thread that waits for the signals may take a lock, which a handler may not.
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  const auto watch = [signals] {
    const int number = wait_for_fatal(signals);
    discard_temporaries();
    pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
    std::raise(number);
    _exit(128 + number);  // A container's first process survives its own signal.
  };
  try {
    std::thread(watch).detach();
  } catch (const std::system_error& error) {
    fail("cannot start a thread: {}; raise the limits (ulimit -v and -u)", error.what());
  }
}

DeferredInterrupts::DeferredInterrupts() { interrupts_deferred = true; }
DeferredInterrupts::~DeferredInterrupts() { interrupts_deferred = false; }
int DeferredInterrupts::signal() { return deferred_signal; }

void remove_stale_temporaries(const fs::path& folder) {
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (is_temporary(entry.path())) unlink(entry.path().c_str());
  }
}

}  // namespace dtunet::io
