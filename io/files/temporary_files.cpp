#include "io/files/temporary_files.hpp"

#include <cerrno>
#include <charconv>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <set>
#include <utility>

#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tensor/error.hpp"

namespace dtunet::io {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPrefix = ".dtunet-";
constexpr std::string_view kSuffix = ".tmp";

/// Differs between machines and containers, within each of which a number means one process.
std::string local_prefix() {
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  std::error_code absent;
  const std::string place = boot + fs::read_symlink("/proc/self/ns/pid", absent).native();
  return fmt::format("{}{:x}-", kPrefix, std::hash<std::string>()(place));
}

struct Temporaries {
  const std::string prefix = local_prefix();  // then the process and a serial number
  std::recursive_mutex mutex;
  std::set<fs::path> paths;
  std::set<pid_t> writers;  // the programs at work in scratch folders
  std::set<fs::path> swept_folders;
  int64_t next_number = 0;
};

/// Never destroyed, because a signal may arrive while the process exits.
Temporaries& temporaries() {
  static auto* const instance = new Temporaries;
  return *instance;
}

bool is_abandoned(const fs::path& temporary) {
  const std::string name = temporary.filename();
  if (const std::string& prefix = temporaries().prefix; name.starts_with(prefix)) {
    pid_t owner = 0;
    std::from_chars(name.data() + prefix.size(), name.data() + name.size(), owner);
    return owner > 0 && kill(owner, 0) != 0 && errno == ESRCH;
  }
  // Whether a process on another machine lives cannot be asked.
  std::error_code gone;
  const fs::file_time_type written = fs::last_write_time(temporary, gone);
  return !gone && fs::file_time_type::clock::now() - written > std::chrono::days(1);
}

void erase(const fs::path& temporary) {
  if (unlink(temporary.c_str()) == 0) return;
  std::error_code ignored;
  fs::remove_all(temporary, ignored);
}

void sweep_once(const fs::path& folder) {
  const auto hold = hold_temporaries();
  if (!temporaries().swept_folders.insert(folder).second) return;
  std::error_code unlisted;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, unlisted)) {
    if (is_temporary(entry.path()) && is_abandoned(entry.path())) erase(entry.path());
  }
}

/// Needs the hold.
std::string next_name() {
  Temporaries& all = temporaries();
  return fmt::format("{}{}-{}{}", all.prefix, getpid(), all.next_number++, kSuffix);
}

/// Not mkstemp, whose files only their owner may read.
std::pair<fs::path, int> create_temporary(const fs::path& folder, const fs::path& output) {
  Temporaries& all = temporaries();
  const auto hold = hold_temporaries();
  while (true) {
    const fs::path path = folder / next_name();
    const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file >= 0) return {*all.paths.insert(path).first, file};
    if (errno != EEXIST) fail_to_write(output, errno);
  }
}

}  // namespace

fs::path write_temporary(const fs::path& folder, std::span<const std::byte> bytes,
                         const fs::path& output) {
  sweep_once(folder);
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

void rename_temporary(const fs::path& temporary, const fs::path& output) {
  const auto hold = hold_temporaries();
  if (rename(temporary.c_str(), output.c_str()) != 0) fail_to_write(output, errno);
  temporaries().paths.erase(temporary);
}

void remove_temporary(const fs::path& temporary) {
  const auto hold = hold_temporaries();
  erase(temporary);
  temporaries().paths.erase(temporary);
}

bool is_temporary(const fs::path& path) {
  const std::string name = path.filename();
  return name.starts_with(kPrefix) && name.ends_with(kSuffix);
}

void expect_writable(fs::path folder, const fs::path& output) {
  while (access(folder.c_str(), F_OK) != 0 && folder.has_relative_path()) {
    folder = folder.parent_path();
  }
  // Permission bits do not tell what root, a quota or a network share may do. Trying does.
  const auto [probe, file] = create_temporary(folder, output);
  close(file);
  remove_temporary(probe);
}

void fail_to_write(const fs::path& output, int error) {
  const bool full = error == ENOSPC || error == EDQUOT || error == EFBIG;
  fail("{}: cannot write: {}; {}", output.native(), std::strerror(error),
       full ? "make room or choose another place" : "choose another place");
}

ScratchFolder::ScratchFolder() {
  const char* named = std::getenv("TMPDIR");
  const fs::path parent = fs::absolute(named != nullptr && *named != '\0' ? named : "/tmp");
  sweep_once(parent);
  const auto hold = hold_temporaries();
  while (mkdir((path_ = parent / next_name()).c_str(), 0700) != 0) {
    if (errno != EEXIST)
      fail("cannot work in {}: {}; set TMPDIR to another folder", parent.native(), strerror(errno));
  }
  temporaries().paths.insert(path_);
}

ScratchFolder::~ScratchFolder() { remove_temporary(path_); }

ScratchFolder::Outcome ScratchFolder::run(const std::vector<std::string>& command,
                                          const std::string& package) const {
  std::vector<char*> words(command.size() + 1);
  for (size_t i = 0; i < command.size(); ++i) words[i] = const_cast<char*>(command[i].c_str());
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, path_.c_str());
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "log", O_WRONLY | O_CREAT | O_TRUNC,
                                   0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  // It inherits the blocked signals, so a Ctrl-C reaches it only through discard_temporaries.
  auto hold = hold_temporaries();
  pid_t process = 0;
  const int error = posix_spawnp(&process, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    fail("needs the program {}, which does not start: {}; install the package {}", command[0],
         std::strerror(error), package);
  }
  temporaries().writers.insert(process);
  hold.unlock();
  int status = 0;
  while (waitpid(process, &status, 0) < 0 && errno == EINTR) continue;
  hold.lock();
  temporaries().writers.erase(process);
  std::ifstream log(path_ / "log");
  return {status, {std::istreambuf_iterator<char>(log), {}}};
}

std::unique_lock<std::recursive_mutex> hold_temporaries() {
  return std::unique_lock(temporaries().mutex);
}

void discard_temporaries() {
  temporaries().mutex.lock();
  for (const pid_t writer : temporaries().writers) {
    kill(writer, SIGKILL);
    waitpid(writer, nullptr, 0);
  }
  for (const fs::path& path : temporaries().paths) erase(path);
}

}  // namespace dtunet::io
