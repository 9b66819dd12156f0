#pragma once

#include <optional>

#include "io/volume/grid.hpp"
#include "vessel/preprocess/levels.hpp"

namespace dtunet::vessel {

/// Tells a lumen that no angiogram of a head gives. Few vessels, or none, are always plausible.
class Plausibility {
 public:
  /// `mr` has the levels of an MR scan, and is absent for CT.
  Plausibility(const Tensor& scan, const io::Grid& grid, const std::optional<Levels>& mr);

  /// Fails, with the reason, unless the u8 lumen of so many voxels may be right.
  void expect(const Tensor& lumen, int64_t voxels) const;

 private:
  double voxel_ml_;
  Tensor middle_;  // a coarse mask on the host; absent unless the scan is an MR of a large part of
                   // a head
};

}  // namespace dtunet::vessel
