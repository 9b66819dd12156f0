#pragma once

#include <string>
#include <string_view>

#include "io/volume/volume_header.hpp"

// MetaImage, as ITK reads it: itk.org/Wiki/ITK/MetaIO/Documentation.
namespace dtunet::io {

/// From the contents of the file at `path`. Errors leave out its name.
VolumeHeader parse_meta_image_header(std::string_view text, const std::filesystem::path& path);

/// For little-endian voxels in a zlib stream, which follows it if `data_file` is empty.
std::string encode_meta_image_header(const Grid& grid, VoxelType type, size_t stream_bytes,
                                     const std::string& data_file);

}  // namespace dtunet::io
