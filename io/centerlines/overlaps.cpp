#include "io/centerlines/overlaps.hpp"

#include <algorithm>
#include <map>
#include <optional>

#include "io/centerlines/lengths.hpp"
#include "io/centerlines/point_cloud.hpp"

namespace dtunet::io {
namespace {

/// Two vessels cannot lie so near.
double tolerance_for(double radius) { return std::clamp(radius / 5, 0.1, 0.3); }

/// Branches that part at a narrow angle stay that near for less.
double shortest_overlap(double radius) { return std::max(1.5, 2 * radius); }

/// A place on the step that leads to point `to` of a line.
struct Foot {
  size_t line;
  size_t to;
  double share;
};

/// A result set for nanoflann, whose own differs between its releases.
struct Within {
  double squared_mm;
  std::vector<size_t> found{};

  double worstDist() const { return squared_mm; }
  bool addPoint(double /*squared*/, size_t index) {
    found.push_back(index);
    return true;
  }
  static bool full() { return true; }
  static void sort() {}
};

/// The steps of all lines, found by samples along them.
class Steps {
 public:
  explicit Steps(const std::vector<Polyline>& lines)
      : lines_(lines), apart_(sample(lines)), tree_(3, cloud_), dropped_(lines.size()) {}

  Point at(const Foot& foot) const {
    const std::vector<Point>& points = lines_[foot.line].points;
    return point_between(points[foot.to - 1], points[foot.to], foot.share);
  }

  void drop(size_t line, size_t to) {
    dropped_[line].resize(lines_[line].points.size());
    dropped_[line][to] = true;
  }

  /// The nearest place within `reach` on what is kept of the lines before `line`.
  std::optional<Foot> foot_of(const Point& point, double reach, size_t line) const {
    Within near{(reach + apart_) * (reach + apart_)};
    if (!samples_.empty()) tree_.findNeighbors(near, point.data(), {});
    std::optional<Foot> best;
    for (const size_t found : near.found) {
      Foot foot = steps_[found];
      if (foot.line >= line || (!dropped_[foot.line].empty() && dropped_[foot.line][foot.to]))
        continue;
      foot.share = share_nearest(point, foot);
      if (const double mm = distance_between(point, at(foot)); mm < reach) {
        reach = mm;
        best = foot;
      }
    }
    return best;
  }

 private:
  /// Returns how far a place on a line may lie from its step's nearest sample.
  double sample(const std::vector<Polyline>& lines) {
    size_t count = 1;
    for (const Polyline& line : lines) count += line.points.size();
    const double apart = std::max(1e-3, length_along(lines) / count);
    for (size_t line = 0; line < lines.size(); ++line) {
      const std::vector<Point>& points = lines[line].points;
      for (size_t to = 1; to < points.size(); ++to) {
        const int64_t pieces = 1 + distance_between(points[to - 1], points[to]) / (2 * apart);
        for (int64_t piece = 0; piece < pieces; ++piece) {
          steps_.push_back({line, to, (piece + 0.5) / pieces});
          samples_.push_back(at(steps_.back()));
        }
      }
    }
    return apart;
  }

  double share_nearest(const Point& point, const Foot& step) const {
    const Point& a = lines_[step.line].points[step.to - 1];
    const Point& b = lines_[step.line].points[step.to];
    double along = 0;
    double squared = 0;
    for (int axis = 0; axis < 3; ++axis) {
      along += (point[axis] - a[axis]) * (b[axis] - a[axis]);
      squared += (b[axis] - a[axis]) * (b[axis] - a[axis]);
    }
    return squared > 0 ? std::clamp(along / squared, 0.0, 1.0) : 0;
  }

  const std::vector<Polyline>& lines_;
  std::vector<Point> samples_;
  std::vector<Foot> steps_;
  double apart_;
  PointCloud cloud_{samples_};
  PointTree tree_;
  std::vector<std::vector<bool>> dropped_;
};

/// The points from `first` to `last` of a line, which lie on earlier lines.
struct Overlap {
  size_t first;
  size_t last;
  Foot entry;
  Foot exit;
};

std::vector<Overlap> overlaps_of(const Polyline& own, size_t line, const Steps& steps) {
  const auto foot_of = [&](const Point& point, size_t index) {
    return steps.foot_of(point, tolerance_for(own.radii_mm[index]), line);
  };
  std::vector<Overlap> overlaps;
  for (size_t first = 0; first < own.points.size(); ++first) {
    const std::optional<Foot> entry = foot_of(own.points[first], first);
    if (!entry) continue;
    Overlap run{first, first, *entry, *entry};
    double mm = 0;
    for (size_t next = first + 1; next < own.points.size(); ++next) {
      const std::optional<Foot> exit = foot_of(own.points[next], next);
      if (!exit || !foot_of(point_between(own.points[next - 1], own.points[next], 0.5), next))
        break;
      mm += distance_between(own.points[next - 1], own.points[next]);
      run.last = next;
      run.exit = *exit;
    }
    const bool is_at_an_end = run.first == 0 || run.last + 1 == own.points.size();
    if (is_at_an_end && mm > shortest_overlap(own.radii_mm[run.last])) overlaps.push_back(run);
    first = run.last;
  }
  return overlaps;
}

/// The shares at which other lines meet each step of a line, by the point that it leads to.
using Junctions = std::multimap<size_t, double>;

std::vector<Polyline> pieces_of(const Polyline& own, const std::vector<Overlap>& overlaps,
                                const Junctions& junctions, const Steps& steps) {
  Polyline moved = own;
  std::vector<bool> is_dropped(own.points.size());
  for (const Overlap& overlap : overlaps) {
    moved.points[overlap.first] = steps.at(overlap.entry);
    moved.points[overlap.last] = steps.at(overlap.exit);
    for (size_t to = overlap.first + 1; to <= overlap.last; ++to) is_dropped[to] = true;
  }
  std::vector<Polyline> pieces(1);
  for (size_t to = 0; to < own.points.size(); ++to) {
    if (is_dropped[to]) pieces.emplace_back();
    std::vector<double> shares;
    for (auto [one, end] = junctions.equal_range(to); one != end; ++one)
      shares.push_back(one->second);
    std::ranges::sort(shares);
    for (const double share : shares) {
      pieces.back().points.push_back(point_between(own.points[to - 1], own.points[to], share));
      pieces.back().radii_mm.push_back(own.radii_mm[share < 0.5 ? to - 1 : to]);
    }
    pieces.back().points.push_back(moved.points[to]);
    pieces.back().radii_mm.push_back(own.radii_mm[to]);
  }
  if (!overlaps.empty())
    std::erase_if(pieces, [](const Polyline& piece) { return piece.points.size() < 2; });
  return pieces;
}

}  // namespace

std::vector<Polyline> without_overlaps(const std::vector<Polyline>& lines) {
  if (lines.size() < 2) return lines;
  Steps steps(lines);
  std::vector<std::vector<Overlap>> overlaps(lines.size());
  std::vector<Junctions> junctions(lines.size());
  for (size_t line = 1; line < lines.size(); ++line) {
    overlaps[line] = overlaps_of(lines[line], line, steps);
    for (const auto& [first, last, entry, exit] : overlaps[line]) {
      for (size_t to = first + 1; to <= last; ++to) steps.drop(line, to);
      if (first > 0) junctions[entry.line].emplace(entry.to, entry.share);
      if (last + 1 < lines[line].points.size()) junctions[exit.line].emplace(exit.to, exit.share);
    }
  }
  std::vector<Polyline> kept;
  for (size_t line = 0; line < lines.size(); ++line)
    std::ranges::move(pieces_of(lines[line], overlaps[line], junctions[line], steps),
                      std::back_inserter(kept));
  return kept;
}

}  // namespace dtunet::io
