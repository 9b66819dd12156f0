#pragma once

#include "io/volume/grid.hpp"

namespace dtunet::vessel {

/// The intensities that are 0 and 1 in the units of a relative `IntensityScaling`.
struct Levels {
  float zero;
  float one;

  float at(double units) const { return zero + static_cast<float>(units) * (one - zero); }
};

/// No signal, and the commonest tissue of an MRA. A scan that shows vessels alone has no tissue,
/// and gets the level that its blood implies. Fails for a scan that shows nothing.
Levels tissue_levels(const Tensor& scan, const io::Grid& grid);

/// Brain in Hounsfield units.
constexpr float kCtBrain = 35;

}  // namespace dtunet::vessel
