#pragma once

#include <optional>

#include "io/files/bytes.hpp"
#include "io/volume/volume_header.hpp"

namespace dtunet::io {

/// The elements of a tensor on the CPU.
inline std::span<std::byte> bytes_in(const Tensor& tensor) {
  return {static_cast<std::byte*>(tensor.raw()), static_cast<size_t>(tensor.bytes())};
}

/// The voxels that a header describes, in their stored type and byte order. Raw voxels stay in
/// their mapped file. Of a segmentation's layers, the first that is not zero gives the value.
class StoredVoxels {
 public:
  /// Fails unless there is memory for the caller's `result_bytes_per_voxel` too.
  StoredVoxels(const std::filesystem::path& path, const VolumeHeader& header,
               int64_t result_bytes_per_voxel);

  std::span<const std::byte> bytes() const { return bytes_; }

 private:
  void load(const std::filesystem::path& file, const VolumeHeader& header, int64_t count);
  void hold(const Tensor& bytes);

  std::optional<MappedFile> file_;
  Tensor buffer_;
  std::span<const std::byte> bytes_;
};

/// What to say where a segmentation's values matter, and not only where they are.
std::string layers_warning(const std::filesystem::path& path);

}  // namespace dtunet::io
