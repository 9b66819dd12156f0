#pragma once

#include "io/files/bytes.hpp"
#include "io/volume/volume_header.hpp"

namespace dtunet::io {

/// Of a NIfTI-1, NIfTI-2 or Analyze file. Either half names a pair.
VolumeHeader read_nifti_header(const std::filesystem::path& path);

/// All that precedes the voxels in a little-endian .nii file.
Bytes encode_nifti_header(const std::array<int64_t, 3>& size, const VoxelFormat& format,
                          const NiftiGeometry& geometry);

}  // namespace dtunet::io
