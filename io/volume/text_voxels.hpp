#pragma once

#include <string_view>

#include "io/volume/voxel_format.hpp"

// Voxels that are spelt out. The results are u8 tensors of the bytes that a raw file would hold.
namespace dtunet::io {

/// The first `count` numbers, between blanks or commas. Errors count lines from `first_line`.
Tensor parse_text_voxels(std::string_view text, VoxelType type, int64_t count, int64_t first_line);

/// The first `count` pairs of hexadecimal digits.
Tensor parse_hex_voxels(std::string_view text, int64_t count, int64_t first_line);

}  // namespace dtunet::io
