#include "vessel/lumen/segment.hpp"

#include <optional>

#include "tensor/error.hpp"
#include "vessel/geometry/paths.hpp"
#include "vessel/lumen/series.hpp"

namespace dtunet::vessel::lumen {
namespace {

/// From which share of the way from `a` to `b` to which it runs near the scan.
std::optional<std::array<double, 2>> part_near(const Scan& scan, const Point& a, const Point& b) {
  constexpr double kMarginVoxels = 16;
  const Point from = scan.index_of(a);
  const Point to = scan.index_of(b);
  double first = 0;
  double last = 1;
  for (int axis = 0; axis < 3; ++axis) {
    const double low = -kMarginVoxels - from[axis];
    const double high = static_cast<double>(scan.grid().size[axis]) + kMarginVoxels - from[axis];
    if (const double way = to[axis] - from[axis]; way != 0) {
      first = std::max(first, std::min(low / way, high / way));
      last = std::min(last, std::max(low / way, high / way));
    } else if (low > 0 || high < 0) {
      return {};
    }
  }
  if (first > last) return {};
  return {{first, last}};
}

/// Evenly spaced, and without the stairs of a line of voxels. A path of no length is one point.
Path relaxed(const Path& path, double step) {
  if (length_of(path) == 0) return {path.front()};
  return blurred(evenly_spaced({path}, step).points, 2);
}

/// The unit vector across `along` that is nearest to `wish`, if one is.
Point across(const Point& along, const Point& wish) {
  const Point rest = wish - dot(wish, along) * along;
  if (norm(rest) > 1e-3) return unit(rest);
  return unit(cross(along, std::abs(along[0]) < 0.5 ? Point{1, 0, 0} : Point{0, 1, 0}));
}

}  // namespace

Point ray_in_plane(int ray) {
  static const auto rays = [] {
    std::array<Point, kRays> all;
    for (int i = 0; i < kRays; ++i) all[i] = {std::cos(i * kRayAngle), std::sin(i * kRayAngle), 0};
    return all;
  }();
  return rays[ray];
}

double Segment::smoothing() const {
  std::vector<double> contrasts(sections.size());
  std::ranges::transform(sections, contrasts.begin(), &Section::contrast);
  const double contrast = median(contrasts);
  return contrast > 0 ? std::clamp(12 * noise / contrast, 1.2, 3.0) : 3.0;
}

std::vector<Path> paths_near(const Scan& scan, const std::vector<io::Polyline>& lines) {
  std::vector<Path> paths;
  for (const io::Polyline& line : lines) {
    bool goes_on = false;
    for (size_t i = 0; i < line.points.size(); ++i) {
      const Point a = line.points[i > 0 ? i - 1 : 0];
      const Point b = line.points[i];
      if (!std::isfinite(norm(b))) fail("a centerline has a point at no finite place; remove it");
      const auto part = part_near(scan, a, b);
      if (part && !goes_on) paths.push_back({mix(a, b, part->front())});
      if (part) paths.back().push_back(mix(a, b, part->back()));
      goes_on = part && part->back() == 1;
    }
  }
  return paths;
}

Segment sections_along(const Path& path, double step, const Scan& scan) {
  constexpr int64_t kChord = 2;
  const Path points = relaxed(path, step);
  const int64_t last = std::ssize(points) - 1;
  Segment segment;
  Point along{0, 0, 1};
  Point u{1, 0, 0};
  for (int64_t i = 0; i <= last; ++i) {
    const Point chord =
        points[std::min(i + kChord, last)] - points[std::max<int64_t>(i - kChord, 0)];
    if (norm(chord) > 1e-6 * step) along = unit(chord);
    // Carrying u over by projection is the discrete rotation-minimising frame.
    u = across(along, u);
    const Point v = cross(along, u);
    const double voxel = std::hypot(scan.voxel_mm(u), scan.voxel_mm(v)) / std::numbers::sqrt2;
    segment.sections.push_back({points[i], along, u, v, voxel});
  }
  return segment;
}

}  // namespace dtunet::vessel::lumen
