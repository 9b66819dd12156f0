#pragma once

#include <cstdint>
#include <span>

#include "io/volume/grid.hpp"

namespace dtunet::io {

/// CRC-32, continued from that of the bytes `before`.
uint32_t checksum_of(std::span<const std::byte> bytes, uint32_t before = 0);

/// Of voxels on the CPU and of where they lie.
uint32_t checksum_of(const Tensor& voxels, const Grid& grid);

}  // namespace dtunet::io
