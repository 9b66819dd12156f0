#include "io/volume/nifti_geometry.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/format.h>
#include <nifti2_io.h>

#include "io/volume/usable_grid.hpp"
#include "tensor/error.hpp"

namespace dtunet::io {
namespace {

/// A file that names no unit is taken to be in millimetres.
Affine to_millimetres(int xyzt_units) {
  const int unit = XYZT_TO_SPACE(xyzt_units);
  const double factor = unit == NIFTI_UNITS_METER ? 1e3 : unit == NIFTI_UNITS_MICRON ? 1e-3 : 1;
  return Affine::scaling({factor, factor, factor});
}

Point voxel_sides(const NiftiGeometry& stored) {
  Point sides{};
  for (int axis = 0; axis < 3; ++axis) {
    sides[axis] = stored.pixdim[axis + 1] == 0 ? 1 : std::abs(stored.pixdim[axis + 1]);
  }
  return sides;
}

Affine qform_of(const NiftiGeometry& stored) {
  const auto [b, c, d] = stored.quaternion;
  const auto [x, y, z] = stored.qform_offset;
  const nifti_dmat44 matrix = nifti_quatern_to_dmat44(b, c, d, x, y, z, 1, 1, 1, stored.pixdim[0]);
  Affine rigid;
  for (int row = 0; row < 3; ++row) std::copy_n(matrix.m[row], 4, rigid.rows[row].begin());
  return rigid * Affine::scaling(voxel_sides(stored));
}

/// Analyze's convention, which nibabel follows: centred on the origin, with i running to the left.
Affine centred(const NiftiGeometry& stored, const std::array<int64_t, 3>& size) {
  Affine affine = Affine::scaling({-1, 1, 1}) * Affine::scaling(voxel_sides(stored));
  for (int axis = 0; axis < 3; ++axis) {
    affine.rows[axis][3] = -affine.rows[axis][axis] * static_cast<double>(size[axis] - 1) / 2;
  }
  return affine;
}

}  // namespace

Grid grid_of(const NiftiGeometry& stored, const std::array<int64_t, 3>& size,
             const std::string& name, std::vector<std::string>& warnings) {
  const auto warn = [&](const char* text) { warnings.push_back(name + ": " + text); };
  const Affine units = to_millimetres(stored.xyzt_units);
  const bool has_sform = stored.sform_code > 0;
  const bool has_qform = stored.qform_code > 0;
  const Grid by_sform{size, units * stored.sform};
  const Grid by_pixdim{size, units * (has_qform ? qform_of(stored) : centred(stored, size))};

  if (has_sform && is_usable(by_sform)) {
    // A quaternion in single precision loses a half turn's angle by up to 3e-4, which is a tenth of
    // a voxel at the far corner.
    if (has_qform && !by_sform.matches(by_pixdim, 0.25)) {
      warn("its qform and sform disagree; using the sform");
    }
    return by_sform;
  }
  if ((has_sform && !has_qform) || !is_usable(by_pixdim)) {
    fail("{}: its affine is singular or not finite; export the scan again", name);
  }
  if (has_sform) warn("its sform is singular or not finite; using the qform");
  if (!has_qform) warn("has neither qform nor sform; its orientation is a guess");
  return by_pixdim;
}

bool is_oriented(const NiftiGeometry& stored) {
  if (stored.sform_code <= 0 || stored.qform_code <= 0)
    return stored.sform_code > 0 || stored.qform_code > 0;
  // Registration may have turned the sform, but nothing mirrors a patient.
  return !(stored.sform.determinant() * qform_of(stored).determinant() < 0);
}

std::string unclear_size(const NiftiGeometry& stored, const Grid& grid) {
  const Affine units = to_millimetres(stored.xyzt_units);
  const Point sides = units(voxel_sides(stored));
  const bool by_sform = stored.sform_code > 0 && is_usable({grid.size, stored.sform});
  const Affine to_voxels = grid.to_world.inverse();
  for (int axis = 0; axis < 3; ++axis) {
    if (grid.size[axis] == 1) continue;
    if (const double side = stored.pixdim[axis + 1]; side == 0 || !std::isfinite(side)) {
      if (by_sform) continue;
      return "has a voxel size of 0";
    }
    // With a tilted gantry, pixdim may be the distance between the slices' planes.
    const auto& normal = to_voxels.rows[axis];
    const double between_planes = 1 / std::hypot(normal[0], normal[1], normal[2]);
    if (sides[axis] < 0.99 * between_planes || sides[axis] > 1.01 * grid.spacing()[axis]) {
      return fmt::format("its voxels measure {:.4g} mm by its sform and {:.4g} mm by its pixdim",
                         fmt::join(grid.spacing(), " x "), fmt::join(sides, " x "));
    }
  }
  return "";
}

NiftiGeometry geometry_of(const Grid& grid) {
  if (!is_usable(grid))
    fail("a volume cannot lie on a singular or non-finite grid; check its axes and origin");
  NiftiGeometry stored;
  stored.version = std::ranges::max(grid.size) > std::numeric_limits<int16_t>::max() ? 2 : 1;
  stored.xyzt_units = NIFTI_UNITS_MM;
  stored.sform_code = NIFTI_XFORM_SCANNER_ANAT;
  stored.sform = grid.to_world;

  nifti_dmat44 matrix{};
  for (int row = 0; row < 3; ++row) std::ranges::copy(grid.to_world.rows[row], matrix.m[row]);
  auto& [b, c, d] = stored.quaternion;
  auto& [x, y, z] = stored.qform_offset;
  nifti_dmat44_to_quatern(matrix, &b, &c, &d, &x, &y, &z, &stored.pixdim[1], &stored.pixdim[2],
                          &stored.pixdim[3], &stored.pixdim[0]);
  if (grid.matches({grid.size, qform_of(stored)})) stored.qform_code = NIFTI_XFORM_SCANNER_ANAT;
  return stored;
}

}  // namespace dtunet::io
