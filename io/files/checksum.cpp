#include "io/files/checksum.hpp"

#include <libdeflate.h>

#include "io/volume/stored_voxels.hpp"

namespace dtunet::io {

uint32_t checksum_of(std::span<const std::byte> bytes, uint32_t before) {
  return bytes.empty() ? before : libdeflate_crc32(before, bytes.data(), bytes.size());
}

uint32_t checksum_of(const Tensor& voxels, const Grid& grid) {
  return checksum_of(bytes_in(voxels), checksum_of(std::as_bytes(std::span(grid.to_world.rows))));
}

}  // namespace dtunet::io
