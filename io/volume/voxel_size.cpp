#include "io/volume/voxel_size.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "io/overrides.hpp"
#include "tensor/error.hpp"

namespace dtunet::io {
namespace {

// Of a voxel's shortest side. Between them lies no size of a scan that is off by a thousand.
constexpr double kFinestMm = 0.002;
constexpr double kCoarsestMm = 50;

/// The axes keep their directions. A wrong unit has moved the origin too.
Affine with_spacing(const Grid& grid, const Point& wanted) {
  const Point own = grid.spacing();
  const Point factors{wanted[0] / own[0], wanted[1] / own[1], wanted[2] / own[2]};
  Affine affine = grid.to_world * Affine::scaling(factors);
  for (const double unit : {1e-3, 1e3}) {
    if (std::abs(factors[0] / unit - 1) > 0.05) continue;
    for (auto& row : affine.rows) row[3] *= unit;
  }
  return affine;
}

}  // namespace

std::string voxel_size_fault(const Grid& grid) {
  const double shortest = std::ranges::min(grid.spacing());
  if (shortest >= kFinestMm && shortest <= kCoarsestMm) return "";
  return fmt::format("its voxels measure {:.4g} mm, so its unit seems wrong",
                     fmt::join(grid.spacing(), " x "));
}

void settle_voxel_size(VolumeHeader& header) {
  if (const std::optional<Point>& spacing = overrides().spacing_mm) {
    header.grid.to_world = with_spacing(header.grid, *spacing);
    header.stored = geometry_of(header.grid);
    return;
  }
  const std::string fault =
      header.unclear_size.empty() ? voxel_size_fault(header.grid) : header.unclear_size;
  if (!fault.empty()) fail("{}; give the true voxel size in mm with --spacing I,J,K", fault);
}

}  // namespace dtunet::io
