#pragma once

#include "io/files/bytes.hpp"
#include "io/files/output_files.hpp"
#include "io/volume/volume_header.hpp"

namespace dtunet::io {

/// A volume of any voxel type, little-endian. Only NIfTI can store a slope or f128.
struct StoredVolume {
  Grid grid;
  NiftiGeometry geometry;
  VoxelFormat format;
  std::span<const std::byte> voxels;
};

/// One whole file, in the format that `path` names.
Bytes encode_stored(const std::filesystem::path& path, const StoredVolume& volume);

/// The same, but a .nhdr or .mhd header gets its data file beside it.
void add_stored(OutputFiles& outputs, const std::filesystem::path& path,
                const StoredVolume& volume);

/// Stages the volume at `from` under the name `to`, with its voxel type and values. If the new
/// format has no slope, the scaled values become the first of i16, f32 and f64 that
/// holds them exactly.
/// Returns the warnings.
std::vector<std::string> add_converted(OutputFiles& outputs, const std::filesystem::path& from,
                                       const std::filesystem::path& to);

}  // namespace dtunet::io
