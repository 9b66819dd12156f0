#pragma once

#include "io/centerlines/polyline.hpp"
#include "vessel/geometry/points.hpp"
#include "vessel/geometry/vectors.hpp"

// A path has at least two points.
namespace dtunet::vessel {

/// A place on a path: `share` of the way from point `index` to the next.
struct Place {
  size_t index = 0;
  double share = 0;

  template <class Value>
  Value in(const std::vector<Value>& values) const {
    return values[index] + share * (values[index + 1] - values[index]);
  }
};

/// Finds the places at distances that never fall.
class Walk {
 public:
  explicit Walk(const Points& path) : path_(path) {}

  Place to(double mm);

 private:
  double step_mm() const { return norm(path_[index_ + 1] - path_[index_]); }

  const Points& path_;
  size_t index_ = 0;
  double behind_mm_ = 0;
};

double length_of(const Points& path);

/// The point that lies `mm` along the path, or its last.
Point point_at(const Points& path, double mm);

/// The direction in which the path runs between two distances from its start.
Point direction_between(const Points& path, double from_mm, double to_mm);

Point tangent_at(const Points& path, size_t index);

/// The path from `mm` onwards, which must be less than its length.
Points tail_from(const Points& path, double mm);

void reverse(io::Polyline& line);

/// The same line with the same ends, in even steps of at most `most_mm`.
io::Polyline evenly_spaced(const io::Polyline& line, double most_mm);

/// Likewise, with at most three quarters of a voxel.
io::Polyline resampled(const io::Polyline& line, double voxel_mm);

/// Each pass takes every inner point halfway to the middle of its neighbours.
Points blurred(Points path, int passes);

/// Blurs an evenly sampled path by `sigma_mm`, without shrinking its bends or moving its ends.
Points smoothed(const Points& path, double sigma_mm);

/// A smooth and evenly sampled path for one that steps from voxel to voxel.
Points without_steps(const Points& path, double voxel_mm);

}  // namespace dtunet::vessel
