#pragma once

#include "io/centerlines/formats.hpp"

namespace dtunet::io {

/// Adds points that nothing but their order links, and that may be in no order at all. A list with
/// a few jumps is cut there, and in one with many each point is linked to its neighbours; either
/// gets a warning. `points` has a radius for each.
void add_loose_points(const Polyline& points, StoredLines& stored);

/// Whether a line has so many jumps that its points are hardly in their order.
bool seems_unordered(const Polyline& line);

}  // namespace dtunet::io
