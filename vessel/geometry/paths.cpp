#include "vessel/geometry/paths.hpp"

#include <algorithm>

namespace dtunet::vessel {
namespace {

constexpr double kStepVoxels = 0.75;
constexpr double kStairSigmaVoxels = 1.5;

}  // namespace

Place Walk::to(double mm) {
  while (index_ + 2 < path_.size() && behind_mm_ + step_mm() <= mm) {
    behind_mm_ += step_mm();
    ++index_;
  }
  return {index_, step_mm() > 0 ? std::min(1.0, (mm - behind_mm_) / step_mm()) : 0};
}

double length_of(const Points& path) {
  double mm = 0;
  for (size_t i = 1; i < path.size(); ++i) mm += norm(path[i] - path[i - 1]);
  return mm;
}

Point point_at(const Points& path, double mm) { return Walk(path).to(mm).in(path); }

Point direction_between(const Points& path, double from_mm, double to_mm) {
  return unit(point_at(path, to_mm) - point_at(path, from_mm));
}

Point tangent_at(const Points& path, size_t index) {
  constexpr size_t kReach = 2;
  return unit(path[std::min(index + kReach, path.size() - 1)] -
              path[index - std::min(index, kReach)]);
}

Points tail_from(const Points& path, double mm) {
  const Place place = Walk(path).to(mm);
  Points tail(path.begin() + place.index, path.end());
  tail.front() = place.in(path);
  return tail;
}

void reverse(io::Polyline& line) {
  std::ranges::reverse(line.points);
  std::ranges::reverse(line.radii_mm);
}

io::Polyline evenly_spaced(const io::Polyline& line, double most_mm) {
  const double length = length_of(line.points);
  const int steps = std::max(1, static_cast<int>(std::ceil(length / most_mm)));
  io::Polyline even;
  even.points.reserve(steps + 1);
  Walk walk(line.points);
  for (int step = 0; step <= steps; ++step) {
    const Place place = walk.to(length * step / steps);
    even.points.push_back(place.in(line.points));
    if (!line.radii_mm.empty()) even.radii_mm.push_back(place.in(line.radii_mm));
  }
  even.points.back() = line.points.back();
  return even;
}

io::Polyline resampled(const io::Polyline& line, double voxel_mm) {
  return evenly_spaced(line, kStepVoxels * voxel_mm);
}

Points blurred(Points path, int passes) {
  for (int pass = 0; pass < passes; ++pass) {
    Point before = path.front();
    for (size_t i = 1; i + 1 < path.size(); ++i) {
      const Point here = path[i];
      path[i] = 0.5 * here + 0.25 * (before + path[i + 1]);
      before = here;
    }
  }
  return path;
}

// A blur pulls a bend inwards. Adding back the blur of what it removed undoes that, to second
// order.
Points smoothed(const Points& path, double sigma_mm) {
  const auto steps = static_cast<double>(path.size() - 1);
  const double sigma_steps = steps * sigma_mm / std::max(sigma_mm, length_of(path));
  const int passes = static_cast<int>(std::ceil(2 * sigma_steps * sigma_steps));
  Points smooth = blurred(path, passes);
  Points removed(path.size());
  for (size_t i = 0; i < path.size(); ++i) removed[i] = path[i] - smooth[i];
  removed = blurred(removed, passes);
  for (size_t i = 0; i < path.size(); ++i) smooth[i] = smooth[i] + removed[i];
  return smooth;
}

Points without_steps(const Points& path, double voxel_mm) {
  return smoothed(resampled({path}, voxel_mm).points, kStairSigmaVoxels * voxel_mm);
}

}  // namespace dtunet::vessel
