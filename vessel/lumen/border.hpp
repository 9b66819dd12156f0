#pragma once

#include <optional>

#include "vessel/lumen/segment.hpp"

namespace dtunet::vessel::lumen {

/// Where a ray leaves the vessel, in the plane of its section.
struct BorderPoint {
  Point place{};
  /// 1 at a clean fall to the background; near 0 against bone or another vessel.
  double clarity = 0;
  /// A place on the ray that is surely outside, if it ran into something else.
  std::optional<Point> obstacle{};
};
using Border = std::array<BorderPoint, kRays>;

/// Segments one section by a graph cut about its present centre.
Border find_border(const Section& section, double noise, const Scan& scan);

}  // namespace dtunet::vessel::lumen
