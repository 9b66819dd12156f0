#include "vessel/lumen/border.hpp"

#include "vessel/lumen/polar_cut.hpp"

namespace dtunet::vessel::lumen {
namespace {

// Brightness is 0 for the background and 1 at the vessel's centre.
constexpr double kWall = 0.5;
using Ray = Polar::value_type;

Polar brightness_about(const Section& section, double ring_step, const Scan& scan) {
  const Point aside = 0.5 * scan.voxel_mm() * section.along;
  Polar brightness;
  for (int ray = 0; ray < kRays; ++ray) {
    for (int ring = 0; ring < kCutRings; ++ring) {
      const Point place = section.place(ray, ring * ring_step);
      const double value = (scan(place - aside) + scan(place + aside)) / 2;
      brightness[ray][ring] = (value - section.outside) / section.contrast();
    }
  }
  return brightness;
}

/// The first ring that belongs to something else: it is much brighter than the vessel, or lies in
/// a dip with something bright behind.
int first_foreign(const Ray& ray, double noise) {
  int dimmest = 0;
  for (int ring = 1; ring < kCutRings; ++ring) {
    if (ray[ring] > 1.4 + 2 * noise) return ring;
    if (ray[ring] < ray[dimmest]) dimmest = ring;
    const bool is_dip = ray[dimmest] < 0.85 - 2 * noise;
    if (dimmest > 0 && is_dip && ray[ring] > ray[dimmest] + 0.15 + 3 * noise) return dimmest + 1;
  }
  return kCutRings;
}

/// In rings, where the ray passes the wall's brightness next to the cut.
std::optional<double> crossing_near(const Ray& ray, int rings_inside) {
  for (const int ring : {rings_inside, rings_inside + 1, rings_inside - 1}) {
    if (ring < 1 || ring >= kCutRings || ray[ring - 1] < kWall || ray[ring] >= kWall) continue;
    return ring - (kWall - ray[ring]) / (ray[ring - 1] - ray[ring]);
  }
  return {};
}

/// A wall is only where it seems if nothing bright lies close behind it.
double clarity_of(const Ray& ray, double crossing, double rings_behind) {
  const int first = std::min(static_cast<int>(crossing) + 1, kCutRings - 1);
  const int end = std::clamp(static_cast<int>(crossing + rings_behind) + 2, first + 1, kCutRings);
  const double floor = *std::min_element(ray.begin() + first, ray.begin() + end);
  return std::clamp((0.35 - floor) / 0.25, 0.0, 1.0);
}

/// How far out the bright thing lies whose glow begins at `glow`: at half of its own height.
double obstacle_at(const Section& section, int ray, double glow, const Scan& scan) {
  const double step = section.voxel / 2;
  std::array<double, 8> values{};
  for (size_t i = 0; i < values.size(); ++i) values[i] = scan(section.place(ray, glow + i * step));
  const double half = (section.inside + std::ranges::max(values)) / 2;
  if (values[0] >= half) return glow;
  for (size_t i = 1; i < values.size(); ++i) {
    if (values[i] >= half)
      return glow + step * (i - (values[i] - half) / (values[i] - values[i - 1]));
  }
  return glow;
}

}  // namespace

Border find_border(const Section& section, double noise, const Scan& scan) {
  constexpr double kClarityOfCutAlone = 0.01;
  Border border;
  if (section.contrast() <= noise || !scan.holds(section.origin)) return border;
  const double ring_step = (1.8 * section.farthest_wall() + 3 * section.voxel) / (kCutRings - 1);
  const Polar brightness = brightness_about(section, ring_step, scan);

  Polar evidence;
  std::array<int, kRays> foreign{};
  for (int ray = 0; ray < kRays; ++ray) {
    foreign[ray] = first_foreign(brightness[ray], noise / section.contrast());
    for (int ring = 0; ring < kCutRings; ++ring) {
      const double own = std::clamp(brightness[ray][ring] - kWall, -0.5, 0.5);
      // Far from the line, being bright says less and less about being this vessel.
      const double far = ring * ring_step / (1.5 * section.farthest_wall());
      const double belief = own > 0 ? 1 / (1 + far * far * far * far) : 1;
      evidence[ray][ring] = ring < foreign[ray] ? belief * own : -0.5;
    }
  }

  const std::array<int, kRays> inside = polar_cut(evidence, brightness);
  const double behind = std::max(1.5 * section.voxel, 0.4 * section.radius) / ring_step;
  for (int ray = 0; ray < kRays; ++ray) {
    const auto crossing = crossing_near(brightness[ray], inside[ray]);
    const double distance = crossing.value_or(inside[ray] - 0.5) * ring_step;
    const double clarity =
        crossing && *crossing <= foreign[ray] ? clarity_of(brightness[ray], *crossing, behind) : 0;
    border[ray].place = section.centre + distance * ray_in_plane(ray);
    if (foreign[ray] < kCutRings) {
      const Point obstacle =
          section.centre +
          obstacle_at(section, ray, foreign[ray] * ring_step, scan) * ray_in_plane(ray);
      border[ray].obstacle = obstacle;
      if (!crossing) border[ray].place = obstacle;
    }
    if (scan.holds(section.place(border[ray].place)))
      border[ray].clarity = std::max(clarity, kClarityOfCutAlone);
  }
  return border;
}

}  // namespace dtunet::vessel::lumen
