#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "io/files/bytes.hpp"
#include "io/volume/grid.hpp"
#include "io/volume/nifti_geometry.hpp"
#include "io/volume/sidecar.hpp"
#include "io/volume/volume_names.hpp"
#include "tensor/tensor.hpp"

namespace dtunet::io {

class OutputFiles;

struct Volume {
  /// On the CPU, of shape [k, j, i].
  Tensor voxels;
  Grid grid;
  NiftiGeometry stored;
  /// One line each, starting with the file's name, for the caller to show.
  std::vector<std::string> warnings;
  /// By DICOM, or by the BIDS sidecar NAME.json.
  StatedModality modality = StatedModality::nothing;
  /// Of DICOM, what outputs call it in place of its path; else empty.
  std::string dicom_name{};
  /// False for DICOM that does not state the size of its pixels.
  bool is_measurable = true;
  /// False where the file leaves open which side is the patient's left.
  bool is_oriented = true;
};

/// As f32, with the file's slope and intercept applied. NaN stays NaN.
Volume read_volume(const std::filesystem::path& path);

/// As u8: 1 where io/volume/mask_values.hpp finds a label, else 0.
Volume read_mask(const std::filesystem::path& path);

/// Fails, with the way out, for one that is not measurable.
void expect_measurable(const Volume& volume);

/// Likewise for one that is not oriented, before anything is called left or right.
void expect_oriented(const Volume& volume);

/// For voxels that come from no file.
Volume make_volume(const Tensor& voxels, const Grid& grid);

/// The bytes of one whole file in the format that `path` names, with the geometry of `like`.
/// The voxels are u8 or f32, on any device.
Bytes encode_volume(const std::filesystem::path& path, const Tensor& voxels, const Volume& like);

/// The same into `outputs`, where a .nhdr or .mhd header gets its data file beside it.
void add_volume(OutputFiles& outputs, const std::filesystem::path& path, const Tensor& voxels,
                const Volume& like);

}  // namespace dtunet::io
