#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "io/files/bytes.hpp"

namespace dtunet::io {

/// Red, green and blue.
using Colour = std::array<uint8_t, 3>;

struct Picture {
  int width = 0;
  int height = 0;
  /// Row by row from the top left.
  std::vector<Colour> pixels;
};

Bytes encode_png(const Picture& picture);

}  // namespace dtunet::io
