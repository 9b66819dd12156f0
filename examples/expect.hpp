#pragma once

#include <cstdlib>
#include <string_view>

#include <fmt/core.h>

/// Ends the program with a failure unless the claim holds.
inline void expect(bool holds, std::string_view claim) {
  if (holds) return;
  fmt::print(stderr, "It is not true that {}.\n", claim);
  std::exit(EXIT_FAILURE);
}
