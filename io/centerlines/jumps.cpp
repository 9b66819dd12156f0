#include "io/centerlines/jumps.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "io/centerlines/lengths.hpp"
#include "io/centerlines/point_cloud.hpp"
#include "io/overrides.hpp"
#include "tensor/error.hpp"

namespace dtunet::io {
namespace {

/// The indices of the points that a jump leads to.
using Landings = std::vector<size_t>;

constexpr double kLongestStep = 5;  // times the usual one

double step_to(const Polyline& line, size_t point) {
  return distance_between(line.points[point - 1], line.points[point]);
}

double quantile(std::vector<double> values, double share) {
  const auto place = values.begin() + static_cast<int64_t>(share * (values.size() - 1));
  std::ranges::nth_element(values, place);
  return *place;
}

/// Measured by how near the points lie to each other, which holds in any order. A list may also
/// go back to a fork for its next branch.
Landings jumps_in_list(const Polyline& line) {
  std::set<Point> ahead(line.points.begin(), line.points.end());
  const std::vector<Point> points(ahead.begin(), ahead.end());
  if (points.size() < 3) return {};
  const PointCloud cloud{points};
  const PointTree tree(3, cloud);
  std::vector<double> nearest;
  for (const Point& point : points) {
    std::array<uint32_t, 2> found{};
    std::array<double, 2> squared{};
    tree.knnSearch(point.data(), found.size(), found.data(), squared.data());
    nearest.push_back(std::sqrt(squared[1]));
  }
  const double usual = quantile(nearest, 0.5);
  Landings jumps;
  ahead.erase(line.points[0]);
  for (size_t i = 1; i < line.points.size(); ++i) {
    const bool goes_back = ahead.erase(line.points[i]) == 0;
    if (step_to(line, i) > (goes_back ? 1.8 : kLongestStep) * usual) jumps.push_back(i);
  }
  return jumps;
}

/// By over 30 degrees.
bool turns_at(const Polyline& line, size_t point) {
  if (point == 0 || point + 1 == line.points.size()) return false;
  const double in = step_to(line, point);
  const double out = step_to(line, point + 1);
  const double across = distance_between(line.points[point - 1], line.points[point + 1]);
  return across * across < in * in + out * out + std::sqrt(3.0) * in * out;
}

/// A curve may have few points where it runs straight, and uneven ones within its own radius.
Landings jumps_in_curve(const Polyline& line) {
  constexpr size_t kFewestToTell = 6;
  if (line.points.size() < kFewestToTell) return {};
  std::vector<double> steps;
  for (size_t i = 1; i < line.points.size(); ++i) steps.push_back(step_to(line, i));
  const double longest = kLongestStep * quantile(steps, 0.75);
  Landings jumps;
  for (size_t i = 1; i < line.points.size(); ++i) {
    const double width = line.radii_mm[i - 1] + line.radii_mm[i];
    if (steps[i - 1] > std::max(longest, width) && (turns_at(line, i - 1) || turns_at(line, i)))
      jumps.push_back(i);
  }
  // Points in no order at all have no usual step, and turn everywhere.
  size_t turns = 0;
  for (size_t i = 1; i < line.points.size(); ++i) turns += turns_at(line, i) ? 1 : 0;
  if (2 * turns <= line.points.size()) return jumps;
  Landings scattered = jumps_in_list(line);
  return 2 * scattered.size() > line.points.size() ? scattered : jumps;
}

void add_pieces(const Polyline& line, Landings jumps, bool may_cut, StoredLines& stored) {
  const std::optional<Jumps> told = overrides().jumps;
  if (told == Jumps::keep) jumps.clear();
  if (!told && !jumps.empty()) {
    const std::string first =
        fmt::format("from ({:.5g}) to ({:.5g})", fmt::join(line.points[jumps[0] - 1], ", "),
                    fmt::join(line.points[jumps[0]], ", "));
    if (!may_cut) {
      fail(
          "a line makes {} jump(s), the first {}; sort its points along the vessel, or add "
          "--jumps cut or keep",
          jumps.size(), first);
    }
    if (!std::exchange(stored.was_cut, true)) {
      stored.warnings.push_back(fmt::format(
          "its points are cut into lines where they jump, as {}; --jumps keep links them", first));
    }
  }
  jumps.push_back(line.points.size());
  for (size_t begin = 0; const size_t end : jumps) {
    stored.lines.push_back({{line.points.begin() + begin, line.points.begin() + end},
                            {line.radii_mm.begin() + begin, line.radii_mm.begin() + end}});
    begin = end;
  }
}

}  // namespace

void add_curve(const Polyline& curve, StoredLines& stored) {
  const Polyline line = without_repeats(curve);
  add_pieces(line, jumps_in_curve(line), false, stored);
}

void add_loose_points(const Polyline& points, StoredLines& stored) {
  const Polyline line = without_repeats(points);
  const Landings jumps = jumps_in_list(line);
  add_pieces(line, jumps, jumps.size() <= std::max<size_t>(1, line.points.size() / 10), stored);
}

}  // namespace dtunet::io
