#include "io/volume/volume_header.hpp"

#include <Eigen/Geometry>

#include "io/dicom/dicom.hpp"
#include "io/files/foreign_formats.hpp"
#include "io/volume/meta_image_header.hpp"
#include "io/volume/nifti_header.hpp"
#include "io/volume/nrrd_header.hpp"
#include "io/volume/volume_names.hpp"
#include "io/volume/voxel_size.hpp"
#include "tensor/error.hpp"

namespace dtunet::io {
namespace {

namespace fs = std::filesystem;

VolumeHeader read_text_header(const fs::path& path, VolumeFormat format) {
  const MappedFile file(path);
  return about(path.native(), [&] {
    const auto parse = format == VolumeFormat::nrrd ? parse_nrrd_header : parse_meta_image_header;
    VolumeHeader header = parse(text_of(file.bytes()), path);
    header.stored = geometry_of(header.grid);
    for (std::string& warning : header.warnings) warning.insert(0, path.native() + ": ");
    return header;
  });
}

}  // namespace

VolumeHeader read_volume_header(const fs::path& path) {
  if (is_dicom(path)) return read_dicom(path);
  refuse_foreign_format(path);
  const VolumeFormat format = volume_format(path).value_or(VolumeFormat::nifti);
  VolumeHeader header =
      format == VolumeFormat::nifti ? read_nifti_header(path) : read_text_header(path, format);
  const auto [i, j, k] = header.grid.size;
  if (static_cast<double>(bytes_per_voxel(header.format.type)) * header.layers * i * j * k >=
      kMostBytes) {
    fail("{}: is damaged: its header claims {} x {} x {} voxels; export it again", path.native(), i,
         j, k);
  }
  about(path.native(), [&] { settle_voxel_size(header); });
  return header;
}

std::vector<fs::path> companion_files(const fs::path& path) {
  if (std::error_code ignored; fs::is_directory(path, ignored)) return dicom_files(path);
  const std::optional<VolumeFormat> format = volume_format(path);
  if (!format) return {};
  try {
    std::vector<fs::path> files;
    if (format == VolumeFormat::nifti) {
      const NiftiFiles pair = nifti_files(path);
      files = {pair.header, pair.voxels};
    } else {
      files = read_text_header(path, *format).data_files;
    }
    std::erase(files, path);
    return files;
  } catch (const Error&) {
    return {};  // Whoever reads the volume reports it.
  }
}

Affine affine_of(const std::vector<Point>& steps, const Point& origin) {
  Eigen::Matrix3d axes = Eigen::Matrix3d::Identity();
  for (int axis = 0; axis < std::ssize(steps); ++axis) {
    axes.col(axis) = Eigen::Vector3d(steps[axis].data());
  }
  if (steps.size() == 1) axes.col(1) = axes.col(0).unitOrthogonal();
  if (steps.size() < 3) {
    axes.col(2) = axes.col(0).cross(axes.col(1)).normalized();
    if (axes(2, 2) < 0) axes.col(2) *= -1;  // A mirrored slice still faces up, as in ITK.
  }
  Affine affine;
  for (int row = 0; row < 3; ++row) {
    affine.rows[row] = {axes(row, 0), axes(row, 1), axes(row, 2), origin[row]};
  }
  return affine;
}

}  // namespace dtunet::io
