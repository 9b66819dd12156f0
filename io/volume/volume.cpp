#include "io/volume/volume.hpp"

#include "io/volume/stored_voxels.hpp"
#include "io/volume/volume_writer.hpp"
#include "io/volume/voxel_values.hpp"
#include "tensor/error.hpp"

namespace dtunet::io {
namespace {

namespace fs = std::filesystem;

Volume read(const fs::path& path, DType dtype) {
  const VolumeHeader header = read_volume_header(path);
  Volume volume{header.voxels,   header.grid,       header.stored,        header.warnings,
                header.modality, header.dicom_name, header.is_measurable, header.is_oriented};
  if (!header.voxels.defined()) {
    volume.modality = read_sidecar(path.parent_path() / (volume_stem(path) + ".json")).modality;
  } else if (dtype == DType::f32) {
    return volume;
  }
  const StoredVoxels stored(path, header, size_of(dtype));
  volume.voxels = dtype == DType::u8 ? mask_of(path, header, stored)
                                     : scan_of(path, header, stored, volume.warnings);
  if (header.layers > 1 && dtype != DType::u8) volume.warnings.push_back(layers_warning(path));
  return volume;
}

void expect_on_grid(const Tensor& voxels, const Grid& grid) {
  if (voxels.shape() != grid.shape()) {
    fail("voxels of shape {} do not lie on a grid of shape {}", to_string(voxels.shape()),
         to_string(grid.shape()));
  }
}

/// Voxels on the CPU as a file will store them.
StoredVolume as_stored(const Tensor& voxels, const Volume& like) {
  expect_on_grid(voxels, like.grid);
  if (voxels.dtype() != DType::u8 && voxels.dtype() != DType::f32) {
    fail("volumes are written as u8 or f32, not as {}", name_of(voxels.dtype()));
  }
  const VoxelType type = voxels.dtype() == DType::u8 ? VoxelType::u8 : VoxelType::f32;
  return {like.grid, like.stored, {type}, bytes_in(voxels)};
}

}  // namespace

Volume read_volume(const fs::path& path) { return read(path, DType::f32); }

Volume read_mask(const fs::path& path) { return read(path, DType::u8); }

void expect_measurable(const Volume& volume) {
  if (!volume.is_measurable)
    fail("does not state the size of its pixels; give it in mm with --spacing I,J,K");
}

void expect_oriented(const Volume& volume) {
  if (!volume.is_oriented) {
    fail(
        "does not say clearly which side is the left, so territories could be swapped; export it "
        "again with its orientation, or use no atlas with territories");
  }
}

Volume make_volume(const Tensor& voxels, const Grid& grid) {
  expect_on_grid(voxels, grid);
  return {voxels.to(Device::cpu()), grid, geometry_of(grid), {}};
}

Bytes encode_volume(const fs::path& path, const Tensor& voxels, const Volume& like) {
  const Tensor on_host = voxels.to(Device::cpu());
  return encode_stored(path, as_stored(on_host, like));
}

void add_volume(OutputFiles& outputs, const fs::path& path, const Tensor& voxels,
                const Volume& like) {
  const Tensor on_host = voxels.to(Device::cpu());
  add_stored(outputs, path, as_stored(on_host, like));
}

}  // namespace dtunet::io
