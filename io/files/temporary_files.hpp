#pragma once

#include <filesystem>
#include <mutex>
#include <span>
#include <string>
#include <vector>

// The hidden files that outputs are until they are whole. The process knows all of its own, so
// that it can remove them however it ends. Errors name `output`, the file that the user asked for.
namespace dtunet::io {

/// A new file in `folder` whose bytes have reached the disk. The first one there also clears away
/// those of processes that were killed.
std::filesystem::path write_temporary(const std::filesystem::path& folder,
                                      std::span<const std::byte> bytes,
                                      const std::filesystem::path& output);

void rename_temporary(const std::filesystem::path& temporary, const std::filesystem::path& output);
void remove_temporary(const std::filesystem::path& temporary);
bool is_temporary(const std::filesystem::path& path);

/// Fails unless a file can be made in `folder`, or in the nearest one above it that exists.
void expect_writable(std::filesystem::path folder, const std::filesystem::path& output);

[[noreturn]] void fail_to_write(const std::filesystem::path& output, int error);

/// A private folder under $TMPDIR for other programs to work in. It goes, with all in it, as the
/// temporary files do.
class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }

  struct Outcome {
    int status;       // 0 for success
    std::string log;  // all that it printed
  };
  /// Runs a program there, without a shell. Fails, naming Debian's `package`, if there is none.
  Outcome run(const std::vector<std::string>& command, const std::string& package) const;

 private:
  std::filesystem::path path_;
};

/// While it is held, no other thread makes, renames or discards a temporary file.
std::unique_lock<std::recursive_mutex> hold_temporaries();

/// For a process that is about to end: removes them all, and keeps the hold for good.
void discard_temporaries();

}  // namespace dtunet::io
