#pragma once

#include <string>
#include <string_view>

#include "io/volume/volume_header.hpp"

// NRRD, as teem.sourceforge.net/nrrd/format.html defines it.
namespace dtunet::io {

/// From the contents of the file at `path`. Errors and warnings leave out its name.
VolumeHeader parse_nrrd_header(std::string_view text, const std::filesystem::path& path);

/// For little-endian voxels in gzip, which follow it if `data_file` is empty.
std::string encode_nrrd_header(const Grid& grid, VoxelType type, const std::string& data_file);

}  // namespace dtunet::io
