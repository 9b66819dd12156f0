#pragma once

#include "io/centerlines/formats.hpp"

// Steps that leave the vessel, where only their order links the points.
namespace dtunet::io {

/// Adds a line that the file calls one. Fails if it has a jump, unless the overrides settle that.
void add_curve(const Polyline& curve, StoredLines& stored);

/// Adds a list that may hold several vessels. It is cut at a few jumps, and many are as in a curve.
void add_loose_points(const Polyline& points, StoredLines& stored);

}  // namespace dtunet::io
