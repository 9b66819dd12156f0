#include "train/phantom/vessel.hpp"

#include <algorithm>
#include <array>
#include <numbers>

namespace dtunet::train {
namespace {

using Voxel = std::array<int64_t, 3>;

bool touch(const Voxel& a, const Voxel& b) {
  return std::max({std::abs(a[0] - b[0]), std::abs(a[1] - b[1]), std::abs(a[2] - b[2])}) <= 1;
}

/// The voxels that an axis passes, less those that a diagonal step can skip.
std::vector<Voxel> voxels_along(const std::vector<Vessel::Point>& points, Vec spacing) {
  std::vector<Voxel> chain;
  for (size_t i = 1; i < points.size(); ++i) {
    const Vec from = points[i - 1].place / spacing;
    const Vec way = points[i].place / spacing - from;
    const int steps = static_cast<int>(2 * way.norm()) + 1;
    for (int step = chain.empty() ? 0 : 1; step <= steps; ++step) {
      const Vec at = from + way * (static_cast<float>(step) / static_cast<float>(steps));
      const Voxel voxel{std::lrint(at.z), std::lrint(at.y), std::lrint(at.x)};
      while (chain.size() > 1 && touch(voxel, chain[chain.size() - 2])) chain.pop_back();
      chain.push_back(voxel);
    }
  }
  return chain;
}

}  // namespace

Vec Vessel::heading(size_t point) const {
  const size_t next = std::clamp<size_t>(point, 1, points.size() - 1);
  return (points[next].place - points[next - 1].place).unit();
}

void Vessel::narrow(size_t point, float share, float length) {
  const Vec centre = points[point].place;
  for (Point& it : points) {
    const float away = (it.place - centre).norm() / length;
    it.radius *= 1 - share * std::exp(-away * away);
  }
}

void Vessel::add_to(kernels::Scene& scene) const {
  for (size_t i = 1; i < points.size(); ++i) {
    const Point& from = points[i - 1];
    const Point& to = points[i];
    scene.strokes.push_back({.from = from.place,
                             .to = to.place,
                             .from_radius = from.radius,
                             .to_radius = to.radius,
                             .value = to.value,
                             .flattening = to.flattening,
                             .lining = lining,
                             .corner = to.corner,
                             .roughness = roughness,
                             .ends_at_bone = ends_at_bone});
  }
  for (const auto& [z, y, x] : voxels_along(points, scene.spacing)) {
    if (scene.extent.contains(z, y, x)) scene.centerline.push_back(scene.extent.offset(z, y, x));
  }
}

Vessel arc(const Vessel::Point& from, Vec heading, const Vessel::Point& to, Vec sway, float step) {
  constexpr float kPi = std::numbers::pi_v<float>;
  const Vec way = to.place - from.place;
  const int steps = static_cast<int>(1.3F * way.norm() / step) + 2;
  Vessel vessel;
  for (int i = 0; i <= steps; ++i) {
    const float t = static_cast<float>(i) / static_cast<float>(steps);
    const Vec aside =
        heading * (0.4F * t * (1 - t)) + sway * (std::sin(2 * kPi * t) * std::sin(kPi * t));
    vessel.points.push_back({from.place + way * t + aside * way.norm(),
                             kernels::mix(from.radius, to.radius, t),
                             kernels::mix(from.value, to.value, t)});
  }
  return vessel;
}

kernels::Stroke aneurysm(const Vessel& vessel, size_t point, float size, Rng& rng) {
  const Vessel::Point& on = vessel.points[point];
  const Vec out = rng.direction().across(vessel.heading(point)).unit();
  const float radius = size * on.radius;
  return {.from = on.place + out * (0.5F * on.radius),
          .to = on.place + out * (on.radius + 0.8F * radius),
          .from_radius = 0.5F * on.radius,
          .to_radius = radius,
          .value = on.value,
          .lining = vessel.lining};
}

kernels::Stroke calcium(const Vessel& vessel, size_t point, float value, Rng& rng) {
  const Vessel::Point& on = vessel.points[point];
  const Vec along = vessel.heading(point);
  const Vec out = rng.direction().across(along).unit();
  const float radius = rng.between(0.4F, 0.6F + 0.6F * on.radius);
  const Vec centre = on.place + out * (on.radius + 0.15F * radius);
  return {.from = centre,
          .to = centre + along * rng.between(0, 2 * on.radius),
          .from_radius = radius,
          .to_radius = radius,
          .value = value,
          .flattening = out * rng.between(0, 1.5F),
          .kind = kernels::Stroke::Kind::lump};
}

kernels::Stroke blush(const Vessel& vessel, size_t point, float value, Rng& rng) {
  const Vessel::Point& on = vessel.points[point];
  const Vec along = vessel.heading(point) * rng.between(1, 5);
  const Vec centre = on.place + rng.vector(on.radius + rng.between(0, 2));
  return {.from = centre - along,
          .to = centre + along + rng.in_ball() * 3,
          .from_radius = rng.between(1.5F, 4),
          .to_radius = rng.between(1.5F, 4),
          .value = value,
          .flattening = rng.in_ball(),
          .softness = rng.between(0.3F, 1.2F),
          .kind = kernels::Stroke::Kind::lump,
          .roughness = 0.35F};
}

}  // namespace dtunet::train
