#pragma once

#include <cmath>

#include "io/volume/grid.hpp"

namespace dtunet::io {

/// Finite, with three axes that do not lie in one plane.
inline bool is_usable(const Grid& grid) {
  const auto [x, y, z] = grid.to_world({0, 0, 0});
  const auto [di, dj, dk] = grid.spacing();
  return std::isfinite(x + y + z) && grid.voxel_mm3() > 1e-6 * di * dj * dk;
}

}  // namespace dtunet::io
