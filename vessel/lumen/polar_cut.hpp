#pragma once

#include "vessel/lumen/segment.hpp"

namespace dtunet::vessel::lumen {

constexpr int kCutRings = 16;

/// Values on rings about a centre, as [ray][ring].
using Polar = std::array<std::array<double, kCutRings>, kRays>;

/// How many rings of each ray are inside, by a minimum cut. `evidence` is positive for inside and
/// negative for outside. Parting two neighbours costs less the more their `brightness` differs.
/// The inside is star-shaped about the centre.
std::array<int, kRays> polar_cut(const Polar& evidence, const Polar& brightness);

}  // namespace dtunet::vessel::lumen
