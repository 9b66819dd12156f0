#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "io/volume/grid.hpp"

namespace dtunet::io {

/// The fields of a NIfTI header that place it in the world, exactly as stored and in the file's
/// units. An output that copies them lies on its input in every viewer, whichever it reads.
struct NiftiGeometry {
  int version = 1;
  int xyzt_units = 0;
  /// The sign of the first is the qform's handedness; the next three are the voxel's sides.
  std::array<double, 8> pixdim{1, 1, 1, 1, 1, 1, 1, 1};
  int qform_code = 0;
  Point quaternion{};
  Point qform_offset{};
  int sform_code = 0;
  Affine sform;
};

/// By the sform, else the qform, else the voxel sizes. Appends what the user should know.
Grid grid_of(const NiftiGeometry& stored, const std::array<int64_t, 3>& size,
             const std::string& name, std::vector<std::string>& warnings);

/// Whether the fields say which side is the patient's left.
bool is_oriented(const NiftiGeometry& stored);

/// Why the fields leave the size of a voxel open; empty if they do not. `grid` is what they give.
std::string unclear_size(const NiftiGeometry& stored, const Grid& grid);

/// With an sform, and a qform too unless the grid is sheared.
NiftiGeometry geometry_of(const Grid& grid);

}  // namespace dtunet::io
