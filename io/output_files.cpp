#include "io/output_files.hpp"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <climits>
#include <csignal>
#include <cstdio>
#include <set>
#include <thread>
#include <utility>

#include <fcntl.h>
#include <unistd.h>

#include "io/volume_header.hpp"
#include "tensor/error.hpp"

namespace dtunet::io {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kTemporaryPrefix = ".dtunet-";
constexpr std::string_view kTemporarySuffix = ".tmp";

std::atomic<bool> interrupts_deferred = false;
std::atomic<int> deferred_signal = 0;

/// The temporary files of the whole process, for an interrupt to remove.
struct Temporaries {
  std::mutex mutex;
  std::set<fs::path> paths;
  int64_t next_number = 0;
};

/// Never destroyed, because a signal may arrive while the process exits.
Temporaries& temporaries() {
  static auto* const instance = new Temporaries;
  return *instance;
}

[[noreturn]] void fail_to_write(const fs::path& output, int error) {
  const bool full = error == ENOSPC || error == EDQUOT || error == EFBIG;
  fail("{}: cannot write: {}; {}", output.native(), std::strerror(error),
       full ? "make room or choose another place" : "choose another place");
}

void remove_temporary(const fs::path& path) {
  const std::scoped_lock lock(temporaries().mutex);
  unlink(path.c_str());
  temporaries().paths.erase(path);
}

/// Not mkstemp, whose files only their owner may read.
std::pair<fs::path, int> create_temporary(const fs::path& folder, const fs::path& output) {
  Temporaries& all = temporaries();
  const std::scoped_lock lock(all.mutex);
  while (true) {
    const fs::path path = folder / fmt::format("{}{}-{}{}", kTemporaryPrefix, getpid(),
                                               all.next_number++, kTemporarySuffix);
    const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file >= 0) return {*all.paths.insert(path).first, file};
    if (errno != EEXIST) fail_to_write(output, errno);
  }
}

/// A new file in `folder` whose bytes have reached the disk. Errors name `output`.
fs::path write_temporary(const fs::path& folder, std::span<const std::byte> bytes,
                         const fs::path& output) {
  const auto [path, file] = create_temporary(folder, output);
  int error = 0;
  while (error == 0 && !bytes.empty()) {
    const ssize_t written = write(file, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes = bytes.subspan(written);
    } else if (errno != EINTR) {
      error = errno;
    }
  }
  if (error == 0 && fsync(file) != 0) error = errno;
  if (close(file) != 0 && error == 0) error = errno;
  if (error != 0) {
    remove_temporary(path);
    fail_to_write(output, error);
  }
  return path;
}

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
  fs::path folder = checked_target(path).parent_path();
  while (access(folder.c_str(), F_OK) != 0 && folder.has_relative_path()) {
    folder = folder.parent_path();
  }
  // Permission bits do not tell what root, a quota or a network share may do. Trying does.
  const auto [probe, file] = create_temporary(folder, path);
  close(file);
  remove_temporary(probe);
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
  // Holding the second lock makes an interrupt wait until all files are in place.
  const std::scoped_lock lock(mutex_, temporaries().mutex);
  for (const auto& staged : staged_) checked_target(staged.first);
  for (const auto& [target, temporary] : staged_) {
    if (rename(temporary.c_str(), target.c_str()) != 0) fail_to_write(target, errno);
    temporaries().paths.erase(temporary);
  }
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
  std::thread([signals] {
    const int number = wait_for_fatal(signals);
    const std::scoped_lock lock(temporaries().mutex);
    for (const fs::path& path : temporaries().paths) unlink(path.c_str());
    pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
    std::raise(number);
    _exit(128 + number);  // A container's first process survives its own signal.
  }).detach();
}

DeferredInterrupts::DeferredInterrupts() { interrupts_deferred = true; }
DeferredInterrupts::~DeferredInterrupts() { interrupts_deferred = false; }
int DeferredInterrupts::signal() { return deferred_signal; }

void remove_stale_temporaries(const fs::path& folder) {
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(kTemporaryPrefix) && name.ends_with(kTemporarySuffix))
      unlink(entry.path().c_str());
  }
}

}  // namespace dtunet::io
