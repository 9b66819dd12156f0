#pragma once

#include <array>

#include "io/volume/voxel_format.hpp"

namespace dtunet::io {

/// The type that a scan's voxels have in truth. Unsigned ones that are declared signed turn
/// negative where they are brightest, and signed ones declared unsigned turn bright in air. Either
/// shows as leaps across the whole range between neighbours.
/// `strides` are bytes along the axes of `shape`, on the host.
VoxelType true_type(const VoxelFormat& format, const std::byte* first, const Shape& shape,
                    const std::array<int64_t, 3>& strides);

constexpr const char* kWrappedVoxels =
    "its intensities wrap around, since their type has the wrong sign; they are unwrapped";

}  // namespace dtunet::io
