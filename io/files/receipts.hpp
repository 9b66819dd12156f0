#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

// How dtunet knows the files that it may replace. Each output gets a receipt, with checksums of its
// bytes and of its input. That is an extended attribute, which is renamed with the file; where the
// file system has none, it is a hidden file.
namespace dtunet::io {

/// The input that a job's outputs are made from.
struct Origin {
  /// Its contents under any name, and whatever its name holds later: people correct their masks.
  static Origin of_file(const std::filesystem::path& path);

  uint32_t contents = 0;
  uint32_t place = 0;  // 0 if the contents alone count
};

std::string receipt_for(std::span<const std::byte> bytes, Origin origin);

/// False if the file system refuses. The receipt then goes into `receipt_file`.
bool attach_receipt(const std::filesystem::path& file, const std::string& receipt);
std::filesystem::path receipt_file(const std::filesystem::path& file);
bool is_receipt_file(const std::filesystem::path& path);

/// Fails if `file` holds anything but what dtunet wrote there for this origin.
void expect_own(const std::filesystem::path& file, Origin origin);

/// Lets this process replace any file but an input.
void allow_overwriting();

}  // namespace dtunet::io
