#pragma once

#include <cstddef>
#include <span>

/// Puts a file inside the program, which then runs wherever it is copied to, and defines
/// `embedded_NAME()` as its bytes. Use it outside any namespace, in a source for which
/// CMakeLists.txt calls `dtunet_embed` with the file's folder.
// clang-format off
#define DTUNET_EMBED(name, file)                                    \
  asm(".pushsection .rodata\n"                                      \
      "dtunet_" #name "_begin:\n"                                   \
      ".incbin \"" DTUNET_EMBEDDED_FOLDER "/" file "\"\n"           \
      "dtunet_" #name "_end:\n"                                     \
      ".popsection");                                               \
  extern "C" __attribute__((visibility("hidden")))                  \
  const std::byte dtunet_##name##_begin[], dtunet_##name##_end[];   \
  static std::span<const std::byte> embedded_##name() {             \
    return {dtunet_##name##_begin, dtunet_##name##_end};            \
  }
// clang-format on
