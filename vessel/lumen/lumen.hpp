#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/centerlines/polyline.hpp"

namespace dtunet::vessel {

struct GeneratedLumen {
  /// u8 on the scan's grid, on the CPU. It holds every voxel that a line passes.
  Tensor mask;
  /// Of the cross-sections in the scan, those that are bright at the line and show much of a wall.
  double share_seen = 1;

  /// A warning, if most of the lines seem to lie in no vessel.
  std::optional<std::string> doubt() const;
};

/// The lumen of the bright vessels along `lines` in an f32 scan, after Schaap et al. 2009. It is
/// the same for any number of threads. Radii that come with the lines are not used. docs/lumen.md
/// gives the steps.
GeneratedLumen generate_lumen(const Tensor& scan, const io::Grid& grid,
                              const std::vector<io::Polyline>& lines);

}  // namespace dtunet::vessel
