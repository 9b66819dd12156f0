#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "io/volume/grid.hpp"
#include "io/volume/nifti_geometry.hpp"
#include "io/volume/sidecar.hpp"
#include "io/volume/voxel_format.hpp"

namespace dtunet::io {

/// More than any memory, and small enough that sums of sizes do not overflow.
constexpr int64_t kMostBytes = int64_t{1} << 50;

enum class Encoding { raw, gzip, bzip2, text, hex };  // gzip stands for zlib's wrapper too

/// What the header of any format says about one scalar volume.
struct VolumeHeader {
  Grid grid;
  NiftiGeometry stored;
  VoxelFormat format;
  std::vector<std::string> warnings;
  /// Why the header does not tell the size of a voxel; empty if it does.
  std::string unclear_size;
  bool is_oriented = true;

  // Of DICOM alone, whose voxels come with the header and are f32.
  Tensor voxels;
  std::string dicom_name;
  bool is_measurable = true;
  StatedModality modality = StatedModality::nothing;

  /// A segmentation may have several values for each voxel, which lie `layer_stride` values apart.
  int64_t layers = 1;
  int64_t layer_stride = 1;

  /// Each holds an equal share of the voxels. It is the header's own file unless that is detached.
  std::vector<std::filesystem::path> data_files;
  // The way from the start of each to its voxels, step by step.
  int64_t byte_skip = 0;
  int64_t line_skip = 0;
  Encoding encoding = Encoding::raw;
  static constexpr int64_t kAtEnd = -1;
  int64_t decoded_skip = 0;  // or kAtEnd
};

/// As DICOM if it is that, else in the format that the name gives, else as NIfTI. Fails unless it
/// describes one scalar volume.
VolumeHeader read_volume_header(const std::filesystem::path& path);

/// The other files that belong to a volume. None if it is no volume or cannot be read.
std::vector<std::filesystem::path> companion_files(const std::filesystem::path& path);

/// NRRD and MetaImage mostly count x to the left and y to the back. The map is its own inverse.
inline Affine lps_to_ras() { return Affine::scaling({-1, -1, 1}); }

/// From the steps along the first one, two or three axes. Missing axes are a unit long and at
/// right angles.
Affine affine_of(const std::vector<Point>& steps, const Point& origin);

}  // namespace dtunet::io
