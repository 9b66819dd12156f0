#pragma once

#include <numbers>
#include <numeric>
#include <vector>

#include "io/centerlines/polyline.hpp"
#include "vessel/lumen/space.hpp"

namespace dtunet::vessel::lumen {

constexpr int kRays = 16;
constexpr double kRayAngle = 2 * std::numbers::pi / kRays;
using PerRay = std::array<double, kRays>;

/// Of a voxel. A thinner vessel is no more than its line.
constexpr double kLeastRadius = 0.4;

/// A ray's direction in the plane of a section, whose z is 0.
Point ray_in_plane(int ray);

/// A plane across a line, and what is known of the vessel in it. Lengths are millimetres.
struct Section {
  Point origin{};  // on the line
  Point along{};
  Point u{};
  Point v{};
  double voxel = 0;  // the width of one in this plane

  Point centre{};  // of the vessel, in the plane
  double radius = 0;
  PerRay bulge{};  // by how much the wall lies outside that circle
  PerRay trust{};  // 1 where the scan shows the wall, 0 where it is inferred

  double inside = 0;  // the intensity at the centre
  double outside = 0;

  double contrast() const { return inside - outside; }
  double mean_trust() const { return std::accumulate(trust.begin(), trust.end(), 0.0) / kRays; }
  bool shows_wall(double share) const { return mean_trust() > share && contrast() > 0; }
  double farthest_wall() const { return radius + std::max(0.0, std::ranges::max(bulge)); }
  Point place(const Point& in_plane) const { return origin + in_plane[0] * u + in_plane[1] * v; }
  Point place(int ray, double distance) const {
    return place(centre + distance * ray_in_plane(ray));
  }
};

/// Evenly spaced sections, at least one.
struct Segment {
  std::vector<Section> sections;
  double noise = 0;  // the deviation of the intensity along the line

  /// Over how many sections estimates are averaged: the noisier, the more.
  double smoothing() const;
};

using Path = std::vector<Point>;

/// The parts of the lines that lie in the scan, or near enough for their vessel to reach into it.
std::vector<Path> paths_near(const Scan& scan, const std::vector<io::Polyline>& lines);

/// Sections at most `step` apart along the smoothed path, on frames that do not twist.
Segment sections_along(const Path& path, double step, const Scan& scan);

}  // namespace dtunet::vessel::lumen
