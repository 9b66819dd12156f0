#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include "io/centerlines/facts.hpp"
#include "io/centerlines/formats.hpp"
#include "io/centerlines/lengths.hpp"
#include "io/overrides.hpp"
#include "io/text/text.hpp"
#include "tensor/error.hpp"

namespace dtunet::io {
namespace {

using enum Coordinates;

constexpr double kFarthest = 1e6;
/// From the centre of the scan's outermost voxel. A traced line may overshoot its face a little.
constexpr double kMarginVoxels = 1.5;

const char* described(Coordinates system) {
  return system == ras ? "RAS millimetres" : system == lps ? "LPS millimetres" : "voxel indices";
}

const char* option_for(Coordinates system) {
  return system == ras ? "ras" : system == lps ? "lps" : "voxels";
}

Affine to_ras(Coordinates system, const std::optional<Grid>& scan) {
  if (system != voxels) return system == lps ? Affine::scaling({-1, -1, 1}) : Affine();
  if (!scan) fail("its points are voxel indices, which need their scan; give one, or millimetres");
  return scan->to_world;
}

/// Which systems put a file's points inside a scan.
class Fit {
 public:
  Fit(const std::vector<Point>& points, const Grid& scan) : points_(points), scan_(scan) {}

  std::vector<Point> outside(Coordinates system) const {
    const Affine to_voxels = scan_.to_world.inverse() * to_ras(system, scan_);
    std::vector<Point> found;
    std::ranges::copy_if(points_, std::back_inserter(found), [&](const Point& point) {
      const Point at = to_voxels(point);
      return std::ranges::any_of(std::array{0, 1, 2}, [&](int axis) {
        return at[axis] < -kMarginVoxels || at[axis] > scan_.size[axis] - 1 + kMarginVoxels;
      });
    });
    return found;
  }

  /// The systems that fit, and put the points elsewhere than `taken` does.
  std::vector<Coordinates> rivals_of(Coordinates taken) const {
    std::vector<Coordinates> rivals;
    for (const Coordinates system : {ras, lps, voxels}) {
      if (to_ras(system, scan_).rows != to_ras(taken, scan_).rows && outside(system).empty())
        rivals.push_back(system);
    }
    return rivals;
  }

 private:
  const std::vector<Point>& points_;
  const Grid& scan_;
};

std::string listed(const std::vector<Coordinates>& systems, const char* (*name)(Coordinates)) {
  std::vector<std::string_view> names(systems.size());
  std::ranges::transform(systems, names.begin(), name);
  return fmt::to_string(fmt::join(names, " or "));
}

std::string way_out(const std::vector<Coordinates>& rivals, bool stated) {
  if (rivals.empty()) return "no --coordinates fits, so check that the file belongs to this scan";
  return fmt::format("they fit as {}, so {} --coordinates {}", listed(rivals, described),
                     stated ? "correct what the file states, which overrules" : "add",
                     listed(rivals, option_for));
}

bool are_indices(const std::vector<Point>& points) {
  return std::ranges::all_of(points, [](const Point& point) {
    return std::ranges::all_of(point, [](double x) { return x >= 0 && x == std::floor(x); });
  });
}

/// Fails unless the points lie in the scan, and warns where `system` is only one of several
/// guesses.
void check(StoredLines& stored, const std::vector<Point>& points, Coordinates system,
           const CenterlineOptions& options) {
  std::vector<Coordinates> rivals{system == ras ? lps : ras};
  if (options.scan) {
    const Fit fit(points, *options.scan);
    rivals = fit.rivals_of(system);
    if (const std::vector<Point> outside = fit.outside(system); !outside.empty()) {
      fail("read as {}, {} of its {} points lie outside the scan, such as ({:.5g}); {}",
           described(system), outside.size(), points.size(), fmt::join(outside.front(), ", "),
           way_out(rivals, stored.stated.has_value()));
    }
  }
  if (stored.stated || options.coordinates || rivals.empty()) return;
  if (are_indices(points)) {
    if (rivals.back() == voxels) {
      fail(
          "its points are whole numbers that fit the scan both as voxel indices and as {}; add "
          "--coordinates voxels or {}",
          described(system), option_for(system));
    }
    if (!options.scan) rivals.push_back(voxels);
  }
  stored.may_be_mirrored = rivals.front() != voxels;
  stored.warnings.push_back(
      fmt::format("states no coordinate system, and is read as {}; if it holds {}, add "
                  "--coordinates {}",
                  described(system), listed(rivals, described), listed(rivals, option_for)));
}

std::vector<Point> points_of(const StoredLines& stored) {
  std::vector<Point> points;
  for (const Polyline& line : stored.lines)
    points.insert(points.end(), line.points.begin(), line.points.end());
  return points;
}

/// In metres a head is smaller than one vessel is wide, and in micrometres larger than a body.
bool may_be_millimetres(double span) { return span == 0 || (span >= 0.4 && span <= 3000); }

/// The unit of the overrides is not for a command's other file, which it would make absurd.
double unit_of(const std::vector<Point>& points) {
  const auto [low, high] = box_around(points);
  const double span = distance_between(low, high);
  if (const std::optional<double> told = overrides().line_unit_mm)
    return may_be_millimetres(span) && !may_be_millimetres(span * *told) ? 1 : *told;
  if (!may_be_millimetres(span)) {
    fail(
        "its lines span {:.3g} mm, so their unit seems wrong; name it with --units m, cm, mm or um",
        span);
  }
  return 1;
}

void scale(StoredLines& stored, double mm) {
  for (Polyline& line : stored.lines) {
    for (Point& point : line.points)
      point = checked_point({mm * point[0], mm * point[1], mm * point[2]});
    for (double& radius : line.radii_mm) radius *= stored.radii_in_mm ? 1 : mm;
  }
}

}  // namespace

void place(StoredLines& stored, Coordinates usual, const CenterlineOptions& options) {
  const Coordinates system = stored.stated.value_or(options.coordinates.value_or(usual));
  const Affine to_world = to_ras(system, options.scan);
  if (!stored.unclear_system.empty() && !options.coordinates) fail("{}", stored.unclear_system);
  if (const std::vector<Point> points = points_of(stored); !points.empty()) {
    if (system != voxels) scale(stored, unit_of(points));
    check(stored, points_of(stored), system, options);
  }
  if (options.coordinates && options.coordinates != system) {
    stored.warnings.push_back(
        fmt::format("states that it holds {}, so --coordinates does not apply", described(system)));
  }
  const double radius_unit = stored.radii_in_mm ? 1 : Grid{{}, to_world}.spacing()[0];
  for (Polyline& line : stored.lines) {
    for (Point& point : line.points) point = to_world(point);
    for (double& radius : line.radii_mm) radius *= radius_unit;
  }
}

Coordinates coordinates_named(std::string_view name) {
  const std::string lower = lower_case(name);
  if (lower != "ras" && lower != "lps")
    fail("the coordinate system {} is unknown; save the file as RAS or LPS", excerpt(name));
  return lower == "ras" ? ras : lps;
}

Point checked_point(const Point& point) {
  if (!std::ranges::all_of(point, [](double x) { return std::abs(x) < kFarthest; }))
    fail("({}) is no place in a scan; correct or remove the point", fmt::join(point, ", "));
  return point;
}

double checked_radius(double radius) {
  if (radius == -1 || std::isnan(radius)) return 0;
  if (!(radius >= 0 && radius < kFarthest))
    fail("{} is no radius; correct it, or write 0 if it is unknown", radius);
  return radius;
}

}  // namespace dtunet::io
