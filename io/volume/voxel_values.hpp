#pragma once

#include "io/volume/stored_voxels.hpp"

// From the voxels of the file at `path` to what they mean.
namespace dtunet::io {

/// As f32.
Tensor scan_of(const std::filesystem::path& path, const VolumeHeader& header,
               const StoredVoxels& stored, std::vector<std::string>& warnings);

/// As u8, by the rules of io/volume/mask_values.hpp.
Tensor mask_of(const std::filesystem::path& path, const VolumeHeader& header,
               const StoredVoxels& stored);

}  // namespace dtunet::io
