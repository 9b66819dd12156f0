#include "vessel/lumen/segment.hpp"

#include <optional>

#include "tensor/error.hpp"
#include "vessel/lumen/series.hpp"

namespace dtunet::vessel::lumen {
namespace {

/// From which share of the way from `a` to `b` to which it runs near the scan.
std::optional<std::array<double, 2>> part_near(const Scan& scan, Vec a, Vec b) {
  constexpr double kMarginVoxels = 16;
  const io::Point from = scan.index_of(a).point();
  const io::Point to = scan.index_of(b).point();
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

Path evenly_spaced(const Path& path, double step) {
  std::vector<double> arc{0};
  for (size_t i = 1; i < path.size(); ++i)
    arc.push_back(arc.back() + length(path[i] - path[i - 1]));
  const auto steps = static_cast<int64_t>(std::ceil(arc.back() / step));
  Path even{path.front()};
  size_t next = 1;
  for (int64_t i = 1; i <= steps; ++i) {
    const double at = arc.back() * (static_cast<double>(i) / static_cast<double>(steps));
    while (arc[next] < at) ++next;
    const double share = (at - arc[next - 1]) / (arc[next] - arc[next - 1]);
    even.push_back(mix(path[next - 1], path[next], share));
  }
  return even;
}

/// Without the stairs of a line of voxels. The ends stay where they are.
Path relaxed(Path path) {
  for (int pass = 0; pass < 2; ++pass) {
    const Path before = path;
    for (size_t i = 1; i + 1 < path.size(); ++i)
      path[i] = mix(before[i], mix(before[i - 1], before[i + 1], 0.5), 0.5);
  }
  return path;
}

/// The unit vector across `along` that is nearest to `wish`, if one is.
Vec across(Vec along, Vec wish) {
  const Vec rest = wish - dot(wish, along) * along;
  if (length(rest) > 1e-3) return unit(rest);
  return unit(cross(along, std::abs(along.x) < 0.5 ? Vec{1, 0, 0} : Vec{0, 1, 0}));
}

}  // namespace

Vec ray_in_plane(int ray) {
  static const auto rays = [] {
    std::array<Vec, kRays> all;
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
      const Vec a = Vec::of(line.points[i > 0 ? i - 1 : 0]);
      const Vec b = Vec::of(line.points[i]);
      if (!std::isfinite(length(b))) fail("a centerline has a point at no finite place; remove it");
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
  const Path points = relaxed(evenly_spaced(path, step));
  const int64_t last = std::ssize(points) - 1;
  Segment segment;
  Vec along{0, 0, 1};
  Vec u{1, 0, 0};
  for (int64_t i = 0; i <= last; ++i) {
    const Vec chord = points[std::min(i + kChord, last)] - points[std::max<int64_t>(i - kChord, 0)];
    if (length(chord) > 1e-6 * step) along = unit(chord);
    // Carrying u over by projection is the discrete rotation-minimising frame.
    u = across(along, u);
    const Vec v = cross(along, u);
    const double voxel = std::hypot(scan.voxel_mm(u), scan.voxel_mm(v)) / std::numbers::sqrt2;
    segment.sections.push_back({points[i], along, u, v, voxel});
  }
  return segment;
}

}  // namespace dtunet::vessel::lumen
