#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "io/files/bytes.hpp"
#include "io/files/receipts.hpp"

namespace dtunet::io {

/// The files that a job reads, with those that hold their voxels.
class InputFiles {
 public:
  explicit InputFiles(const std::vector<std::filesystem::path>& paths);

  void add(const std::filesystem::path& path);
  /// The one that `path` is another name for, or null.
  const std::filesystem::path* same_as(const std::filesystem::path& path) const;

 private:
  std::multimap<uint64_t, std::filesystem::path> by_inode_;
};

/// The outputs of one job. Each is written in full under a temporary name, and all get their real
/// names together, so a job that fails leaves earlier results as they were and no partial file.
class OutputFiles {
 public:
  /// With an `origin`, it replaces only files that were written for that and are unchanged.
  explicit OutputFiles(const std::vector<std::filesystem::path>& inputs = {},
                       std::optional<Origin> origin = {})
      : inputs_(inputs), origin_(origin) {}
  OutputFiles(InputFiles inputs, Origin origin) : inputs_(std::move(inputs)), origin_(origin) {}
  /// Removes whatever was not committed.
  ~OutputFiles();
  OutputFiles(const OutputFiles&) = delete;
  OutputFiles& operator=(const OutputFiles&) = delete;

  /// Fails if `path` is an input under any name, is not a regular file, may not be replaced or
  /// cannot be written. It leaves nothing behind, so call it before the work.
  void check(const std::filesystem::path& path) const;

  /// Checks `path`, creates its folder and stages the bytes. Threads may call this at once.
  void add(const std::filesystem::path& path, std::span<const std::byte> bytes);

  /// The commit will remove an earlier output, if there is one, under the rules for replacing it.
  void remove(const std::filesystem::path& path);

  /// Renames the files in the order that they were added.
  void commit();

 private:
  /// The file that writing to `path` replaces: a symbolic link is followed.
  std::filesystem::path checked_target(const std::filesystem::path& path) const;

  void stage(const std::filesystem::path& target, const std::filesystem::path& temporary,
             const std::filesystem::path& path);

  InputFiles inputs_;
  std::optional<Origin> origin_;
  std::vector<std::filesystem::path> outdated_;
  std::mutex mutex_;
  std::vector<std::pair<std::filesystem::path, std::filesystem::path>>
      staged_;  // target, temporary
};

/// Removes the files that killed processes had staged in a folder where none is writing now.
void remove_stale_temporaries(const std::filesystem::path& folder);

}  // namespace dtunet::io
