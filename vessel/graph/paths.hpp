#pragma once

#include "io/polyline.hpp"
#include "vessel/graph/vectors.hpp"
#include "vessel/points.hpp"

// A path has at least two points.
namespace dtunet::vessel::tracing {

double length_of(const Points& path);

/// The point that lies `mm` along the path, or its last.
Point point_at(const Points& path, double mm);

/// The direction in which the path runs between two distances from its start.
Point direction_between(const Points& path, double from_mm, double to_mm);

Point tangent_at(const Points& path, size_t index);

/// The path from `mm` onwards, which must be less than its length.
Points tail_from(const Points& path, double mm);

void reverse(io::Polyline& line);

/// The same line with the same ends, in even steps of at most three quarters of a voxel.
io::Polyline resampled(const io::Polyline& line, double voxel_mm);

/// Blurs an evenly sampled path by `sigma_mm`, without shrinking its bends or moving its ends.
Points smoothed(const Points& path, double sigma_mm);

/// A smooth and evenly sampled path for one that steps from voxel to voxel.
Points without_steps(const Points& path, double voxel_mm);

}  // namespace dtunet::vessel::tracing
