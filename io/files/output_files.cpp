#include "io/files/output_files.hpp"

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <climits>
#include <utility>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/files/file_lock.hpp"
#include "io/files/temporary_files.hpp"
#include "io/volume/volume_header.hpp"
#include "tensor/error.hpp"

namespace dtunet::io {
namespace {

namespace fs = std::filesystem;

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

/// 0 if there is no such file.
uint64_t inode_of(const fs::path& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? status.st_ino : 0;
}

}  // namespace

InputFiles::InputFiles(const std::vector<fs::path>& paths) {
  for (const fs::path& path : paths) add(path);
}

void InputFiles::add(const fs::path& path) {
  by_inode_.emplace(inode_of(path), path);
  for (const fs::path& companion : companion_files(path))
    by_inode_.emplace(inode_of(companion), companion);
}

const fs::path* InputFiles::same_as(const fs::path& path) const {
  std::error_code gone;
  for (auto [input, end] = by_inode_.equal_range(inode_of(path)); input != end; ++input) {
    if (fs::equivalent(path, input->second, gone)) return &input->second;
  }
  return nullptr;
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
  if (const fs::path* input = inputs_.same_as(target))
    fail("{}: would overwrite the input {}; choose another name", name, input->native());
  if (access(target.c_str(), W_OK) != 0) fail_to_write(path, errno);
  if (origin_) about(name, [&] { expect_own(target, *origin_); });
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
  stage(target, temporary, path);
  if (!origin_) return;
  if (const std::string receipt = receipt_for(bytes, *origin_); !attach_receipt(temporary, receipt))
    stage(receipt_file(target), write_temporary(target.parent_path(), bytes_of(receipt), path),
          path);
}

void OutputFiles::remove(const fs::path& path) {
  const std::scoped_lock lock(mutex_);
  outdated_.push_back(path);
}

void OutputFiles::stage(const fs::path& target, const fs::path& temporary, const fs::path& path) {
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
    if (!is_receipt_file(target)) checked_target(target);
    if (access(temporary.c_str(), F_OK) != 0)
      fail("{}: was removed while it was being written; run the job again", target.native());
  }
  for (const fs::path& path : outdated_) checked_target(path);
  for (const fs::path& path : std::exchange(outdated_, {})) {
    if (unlink(path.c_str()) != 0 && errno != ENOENT) fail_to_write(path, errno);
    unlink(receipt_file(path).c_str());
  }
  for (const auto& [target, temporary] : staged_) rename_temporary(temporary, target);
  staged_.clear();
}

void remove_stale_temporaries(const fs::path& folder) {
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (is_temporary(entry.path())) unlink(entry.path().c_str());
  }
}

}  // namespace dtunet::io
