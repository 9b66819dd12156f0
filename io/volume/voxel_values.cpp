#include "io/volume/voxel_values.hpp"

#include <cstring>

#include "io/volume/mask_values.hpp"
#include "io/volume/wrapped_voxels.hpp"
#include "tensor/error.hpp"

namespace dtunet::io {
namespace {

Tensor decoded(const VoxelFormat& format, const StoredVoxels& stored, const Grid& grid,
               DType dtype) {
  Tensor voxels = Tensor::empty(grid.shape(), dtype);
  decode_voxels(format, stored.bytes().data(), voxels);
  return voxels;
}

/// Whether all voxels of the mask are stored alike.
bool has_one_value(const Tensor& mask, const std::byte* stored, int64_t width) {
  const std::string_view voxels(static_cast<const char*>(mask.raw()), mask.count());
  const size_t first = voxels.find('\1');
  for (size_t i = first; i != std::string_view::npos; i = voxels.find('\1', i + 1)) {
    if (std::memcmp(stored + i * width, stored + first * width, width) != 0) return false;
  }
  return true;
}

}  // namespace

Tensor scan_of(const std::filesystem::path& path, const VolumeHeader& header,
               const StoredVoxels& stored, std::vector<std::string>& warnings) {
  const int64_t width = bytes_per_voxel(header.format.type);
  const auto [i, j, k] = header.grid.size;
  VoxelFormat format = header.format;
  format.type =
      true_type(format, stored.bytes().data(), {k, j, i}, {width * i * j, width * i, width});
  if (format.type != header.format.type)
    warnings.push_back(fmt::format("{}: {}", path.native(), kWrappedVoxels));
  return decoded(format, stored, header.grid, DType::f32);
}

Tensor mask_of(const std::filesystem::path& path, const VolumeHeader& header,
               const StoredVoxels& stored) {
  // Most masks have one value, and need not take four bytes a voxel to tell.
  Tensor mask = decoded(header.format, stored, header.grid, DType::u8);
  if (has_one_value(mask, stored.bytes().data(), bytes_per_voxel(header.format.type))) return mask;
  const Tensor labels = decoded(header.format, stored, header.grid, DType::f32);
  about(path.native(), [&] { make_labels(labels); });
  return foreground_of(labels);
}

}  // namespace dtunet::io
