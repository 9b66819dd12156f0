#pragma once

#include <array>

#include "io/png.hpp"
#include "vessel/geometry/projections.hpp"

namespace dtunet::vessel {

/// The maximum-intensity projections of a scan in each of `kViews`, whatever way its grid lies.
/// Only voxels in `shown` count, if that is given. The brightest of the `lumen` sets what is white.
/// Without an `image`, they show the lumen in grey. All three volumes are on the CPU.
std::array<io::Picture, 3> max_intensity_projections(const Frame& frame, const io::Grid& grid,
                                                     const Tensor& image, const Tensor& shown,
                                                     const Tensor& lumen);

}  // namespace dtunet::vessel
