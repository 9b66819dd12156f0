#pragma once

#include <optional>

#include "io/volume/grid.hpp"
#include "kernels/device/extent.hpp"

namespace dtunet::vessel {

/// Brain and fluid, in Hounsfield units with room for noise. Fat is darker.
constexpr float kLeastBrain = -30;
constexpr float kMostBrain = 100;

/// The rough place of the cranial cavity, as masks on the part `box` of the scan.
struct Cranium {
  kernels::Box box;
  /// Brain for certain: it stays 6 mm off the skull.
  Tensor core;
  /// The whole cavity and about 3 mm more.
  Tensor reach;
  /// The cavity and the skull base below it.
  Tensor surroundings;
};

/// The grid's field of view in voxels of 1 mm. Fails for one that is larger than any patient.
kernels::Extent millimetre_extent(const io::Grid& grid);

/// From a CT of 1 mm voxels.
Tensor at_two_millimetres(const Tensor& hu);

/// In a CT of 2 mm voxels, the centres of the balls of 6 mm radius that fit in the brain. Undefined
/// if no skull encloses them.
Tensor find_core(const Tensor& hu);

/// Finds the soft tissue that bone encloses in a CT of 1 mm voxels. Nothing if there is none.
std::optional<Cranium> find_cranium(const Tensor& hu);

/// Where a scan is exactly 0, as outside a mask. Resampling makes NaN so too.
Tensor blank(const Tensor& hu);

}  // namespace dtunet::vessel
