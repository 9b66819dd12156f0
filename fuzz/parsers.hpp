#pragma once

#include <filesystem>
#include <span>
#include <string_view>

#include "io/files/bytes.hpp"

namespace dtunet::fuzz {

struct Parser {
  /// How the names of its files end.
  std::string_view ending;
  /// Reads a file. It may throw Error and nothing else, and aborts if it accepts what dtunet could
  /// not write and read again.
  void (*read)(const std::filesystem::path&);
  /// A small file as dtunet writes it, if it writes this kind.
  io::Bytes (*write)(const std::filesystem::path&) = nullptr;
};

std::span<const Parser> parsers();

void save(const std::filesystem::path& path, std::span<const std::byte> bytes);

}  // namespace dtunet::fuzz
