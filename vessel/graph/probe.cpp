#include "vessel/graph/probe.hpp"

#include <algorithm>
#include <limits>
#include <numbers>

#include "vessel/geometry/paths.hpp"

namespace dtunet::vessel::tracing {
namespace {

constexpr int kRays = 24;
// A ray that escapes along a side branch counts as this many median rays. An ellipse of 3 to 1
// fits.
constexpr double kLongestRay = 2.3;

const std::array<std::array<double, 2>, kRays> kFan = [] {
  std::array<std::array<double, 2>, kRays> fan{};
  for (int ray = 0; ray < kRays; ++ray) {
    const double angle = 2 * std::numbers::pi * (ray + 0.5) / kRays;
    fan[ray] = {std::cos(angle), std::sin(angle)};
  }
  return fan;
}();

/// Evenly over the sphere, along a golden spiral.
const std::array<Point, kRays> kStar = [] {
  std::array<Point, kRays> star{};
  for (int ray = 0; ray < kRays; ++ray) {
    const double z = (2 * ray + 1.0) / kRays - 1;
    const double angle = 2 * std::numbers::pi * std::numbers::phi * ray;
    star[ray] = std::sqrt(1 - z * z) * Point{std::cos(angle), std::sin(angle), 0} + Point{0, 0, z};
  }
  return star;
}();

double ranked(std::array<double, kRays> values, int rank) {
  std::ranges::nth_element(values, values.begin() + rank);
  return values[rank];
}

}  // namespace

Probe::Probe(const Tensor& lumen, const io::Grid& grid)
    : lumen_(lumen),
      grid_(grid),
      to_voxels_(grid.to_world.inverse()),
      voxel_mm_(voxel_mm_of(grid)) {}

Probe::Index Probe::rounded(const Point& indices) {
  const auto round = [&](int i) { return static_cast<int64_t>(std::floor(indices[i] + 0.5)); };
  return {round(0), round(1), round(2)};
}

bool Probe::in_volume(const Index& at) const {
  return lumen_.layout().extent.contains(at[2], at[1], at[0]);
}

bool Probe::is_lumen(const Index& at) const { return lumen_.has(at[2], at[1], at[0]); }

bool Probe::contains(const Point& point) const {
  return is_lumen(rounded(linear_part(to_voxels_, point)));
}

Reach Probe::reach(const Point& from, const Point& direction) const {
  const Point start = linear_part(to_voxels_, from);
  const Point speed = linear_part(to_voxels_, direction);
  Index at = rounded(start);
  if (!is_lumen(at)) return {0, !in_volume(at)};
  Point between_faces{};
  Point to_face{};
  for (int axis = 0; axis < 3; ++axis) {
    between_faces[axis] = 1 / std::max(std::abs(speed[axis]), 1e-12);
    const double past_centre = (start[axis] - at[axis]) * (speed[axis] < 0 ? -1 : 1);
    to_face[axis] = speed[axis] == 0 ? std::numeric_limits<double>::infinity()
                                     : (0.5 - past_centre) * between_faces[axis];
  }
  // The mask's empty frame ends every ray. Constant axes keep the walk in registers.
  const kernels::BitLayout& layout = lumen_.layout();
  int64_t position = layout.position(at[2], at[1], at[0]);
  double mm = 0;
  const auto cross_face = [&](int axis, int64_t stride) {
    const int64_t sign = speed[axis] < 0 ? -1 : 1;
    mm = to_face[axis];
    to_face[axis] += between_faces[axis];
    at[axis] += sign;
    position += sign * stride;
  };
  while (lumen_.is_set(position)) {
    if (to_face[2] < std::min(to_face[0], to_face[1])) {
      cross_face(2, layout.slice);
    } else if (to_face[1] < to_face[0]) {
      cross_face(1, layout.row);
    } else {
      cross_face(0, 1);
    }
  }
  return {mm, !in_volume(at)};
}

Section Probe::section(const Point& point, const Point& normal, double turn) const {
  const Point level =
      unit(cross(normal, std::abs(normal[0]) < 0.8 ? Point{1, 0, 0} : Point{0, 1, 0}));
  const Point u = std::cos(turn) * level + std::sin(turn) * cross(normal, level);
  const Point v = cross(normal, u);
  const auto direction = [&](int ray) { return kFan[ray][0] * u + kFan[ray][1] * v; };

  std::array<double, kRays> mm{};
  std::array<bool, kRays> at_border{};
  for (int ray = 0; ray < kRays; ++ray) {
    const Reach found = reach(point, direction(ray));
    mm[ray] = found.mm;
    at_border[ray] = found.at_border;
  }

  Section section{.narrowest_mm = mm[0] + mm[kRays / 2]};
  const double longest = kLongestRay * ranked(mm, kRays / 2) + voxel_mm_;
  double squares = 0;
  Point moment{};
  for (int ray = 0; ray < kRays; ++ray) {
    const double width = mm[ray] + mm[(ray + kRays / 2) % kRays];
    section.narrowest_mm = std::min(section.narrowest_mm, width);
    section.widest_mm = std::max(section.widest_mm, width);
    section.clipped |= at_border[ray] && mm[ray] <= longest;
    const double counted = std::min(mm[ray], longest);
    squares += counted * counted;
    moment = moment + counted * counted * counted * direction(ray);
  }
  // Each ray stands for a thin triangle, whose centroid lies two thirds of the way out.
  if (squares > 0) section.shift = 2 / (3 * squares) * moment;
  section.radius_mm = std::sqrt(squares / kRays);
  return section;
}

// The shortest ray would find the deepest dent in the wall.
double Probe::ball_radius(const Point& centre) const {
  std::array<double, kRays> mm{};
  for (int ray = 0; ray < kRays; ++ray) mm[ray] = reach(centre, kStar[ray]).mm;
  return std::max(ranked(mm, kRays / 4), voxel_mm_ / 2);
}

double Probe::mean_ball_radius(const Points& path) const {
  constexpr int kSamples = 5;
  const double length = length_of(path);
  double sum = 0;
  for (int i = 0; i < kSamples; ++i)
    sum += ball_radius(point_at(path, length * (i + 0.5) / kSamples));
  return sum / kSamples;
}

bool Probe::sees(const Point& from, const Point& to) const {
  return reach(from, unit(to - from)).mm >= norm(to - from);
}

std::vector<Voxel> Probe::voxels_around(const Point& centre, double radius_mm) const {
  const Point middle = linear_part(to_voxels_, centre);
  const Point half = reach_of_ball(to_voxels_, radius_mm);
  const Index first = rounded(middle - half);
  const Index last = rounded(middle + half);
  std::vector<Voxel> voxels;
  for (int64_t k = first[2]; k <= last[2]; ++k) {
    for (int64_t j = first[1]; j <= last[1]; ++j) {
      for (int64_t i = first[0]; i <= last[0]; ++i) {
        if (!in_volume({i, j, k})) continue;
        const Point indices{static_cast<double>(i), static_cast<double>(j), static_cast<double>(k)};
        voxels.push_back({linear_part(grid_.to_world, indices), is_lumen({i, j, k})});
      }
    }
  }
  return voxels;
}

}  // namespace dtunet::vessel::tracing
