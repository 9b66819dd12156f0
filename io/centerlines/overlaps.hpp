#pragma once

#include "io/centerlines/polyline.hpp"

namespace dtunet::io {

/// Lines in millimetres, without the beginnings and ends that run along an earlier line. What is
/// left of such a line branches off the earlier one. vmtk repeats the trunk in the line to each
/// outlet. Every line has a radius, or 0, for each point.
std::vector<Polyline> without_overlaps(const std::vector<Polyline>& lines);

}  // namespace dtunet::io
