#include "io/volume/volume_writer.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <limits>

#include "io/files/gzip.hpp"
#include "io/volume/meta_image_header.hpp"
#include "io/volume/nifti_header.hpp"
#include "io/volume/nrrd_header.hpp"
#include "io/volume/stored_voxels.hpp"
#include "io/volume/volume_names.hpp"
#include "tensor/error.hpp"

namespace dtunet::io {
namespace {

namespace fs = std::filesystem;

struct HeaderAndData {
  std::string header;
  Bytes data;
};

HeaderAndData with_text_header(const fs::path& path, const StoredVolume& volume,
                               const std::string& data_file) {
  if (volume_format(path) == VolumeFormat::nrrd) {
    return {encode_nrrd_header(volume.grid, volume.format.type, data_file),
            gzip({}, volume.voxels)};
  }
  Bytes stream = zlib_stream(volume.voxels);
  return {encode_meta_image_header(volume.grid, volume.format.type, stream.size(), data_file),
          std::move(stream)};
}

template <class T>
bool holds_exactly(double value) {
  if (!std::isfinite(value)) return std::is_floating_point_v<T>;
  return value >= std::numeric_limits<T>::lowest() && value <= std::numeric_limits<T>::max() &&
         static_cast<double>(static_cast<T>(value)) == value;
}

/// The values as T, or no tensor if that would change one.
template <class T>
Tensor narrowed(std::span<const double> values) {
  if (!std::ranges::all_of(values, holds_exactly<T>)) return {};
  Tensor bytes = Tensor::empty({static_cast<int64_t>(values.size() * sizeof(T))}, DType::u8);
  std::ranges::transform(values, static_cast<T*>(bytes.raw()),
                         [](double value) { return static_cast<T>(value); });
  return bytes;
}

/// Returns the new voxels, and sets `format` to theirs.
Tensor apply_slope(std::span<const std::byte> stored, const Grid& grid, VoxelFormat& format) {
  Tensor values = Tensor::empty(grid.shape(), DType::f64);
  decode_voxels(format, stored.data(), values);
  for (const auto& [type, narrow] : {std::pair{VoxelType::i16, &narrowed<int16_t>},
                                     std::pair{VoxelType::f32, &narrowed<float>}}) {
    format = {type};
    if (Tensor bytes = narrow(values.span<double>()); bytes.defined()) return bytes;
  }
  format = {VoxelType::f64};
  return values;
}

}  // namespace

Bytes encode_stored(const fs::path& path, const StoredVolume& volume) {
  check_volume_output_name(path);
  if (volume_format(path) != VolumeFormat::nifti) {
    const auto [header, data] = with_text_header(path, volume, "");
    return joined({bytes_of(header), data});
  }
  const Bytes header = encode_nifti_header(volume.grid.size, volume.format, volume.geometry);
  return is_gzip_name(path) ? gzip(header, volume.voxels) : joined({header, volume.voxels});
}

void add_stored(OutputFiles& outputs, const fs::path& path, const StoredVolume& volume) {
  const std::optional<fs::path> data_file = detached_output(path);
  if (!data_file) return outputs.add(path, encode_stored(path, volume));
  // Readers take a leading LIST for a keyword, and skip leading blanks and signs.
  const std::string name = data_file->filename();
  const bool is_plain =
      std::isalnum(static_cast<unsigned char>(name[0])) != 0 && !name.starts_with("LIST");
  const auto [header, data] = with_text_header(path, volume, is_plain ? name : "./" + name);
  outputs.add(*data_file, data);
  outputs.add(path, bytes_of(header));
}

std::vector<std::string> add_converted(OutputFiles& outputs, const fs::path& from,
                                       const fs::path& to) {
  VolumeHeader header = read_volume_header(from);
  VoxelFormat format = header.format;
  const bool to_nifti = volume_format(to) == VolumeFormat::nifti;
  if (format.type == VoxelType::f128 && !to_nifti) {
    fail("{}: only NIfTI holds its 128-bit voxels; end the output's name in .nii.gz",
         from.native());
  }
  const bool rescales = (format.is_scaled() && !to_nifti) || header.voxels.defined();
  const StoredVoxels stored(from, header,
                            3 * bytes_per_voxel(rescales ? VoxelType::f64 : format.type));
  Tensor changed;
  if (rescales) {
    changed = apply_slope(stored.bytes(), header.grid, format);
  } else if (format.big_endian) {
    changed = Tensor::from_bytes(stored.bytes().data(), {std::ssize(stored.bytes())}, DType::u8);
    swap_byte_order(bytes_in(changed), format.type);
    format.big_endian = false;
  }
  add_stored(
      outputs, to,
      {header.grid, header.stored, format, changed.defined() ? bytes_in(changed) : stored.bytes()});
  if (header.layers > 1) header.warnings.push_back(layers_warning(from));
  return header.warnings;
}

}  // namespace dtunet::io
