#pragma once

#include <vector>

#include "kernels/vessel/phantom/scene.hpp"
#include "train/sampling/rng.hpp"

namespace dtunet::train {

/// One vessel from its origin to its end, as points on its axis.
struct Vessel {
  struct Point {
    Vec place;
    float radius;
    float value;
    Vec flattening{};
    Vec corner{};
  };
  std::vector<Point> points;
  float lining = 0;
  float roughness = 0;
  bool ends_at_bone = false;

  /// The direction in which it runs there. It needs two points.
  Vec heading(size_t point) const;
  /// Narrows it by `share` around a point, over about `length` millimetres to each side.
  void narrow(size_t point, float share, float length);

  /// Adds its strokes and the voxels of its centerline.
  void add_to(kernels::Scene& scene) const;
};

/// A curve that leaves `from` along `heading` and swings by `sway` on its way to `to`.
Vessel arc(const Vessel::Point& from, Vec heading, const Vessel::Point& to, Vec sway, float step);

/// A sac of `size` times the vessel's radius on its side.
kernels::Stroke aneurysm(const Vessel& vessel, size_t point, float size, Rng& rng);

/// A plaque of this value in the vessel's wall.
kernels::Stroke calcium(const Vessel& vessel, size_t point, float value, Rng& rng);

/// Shapeless, faintly enhanced tissue beside a vessel, as the cavernous sinus is round the carotid.
kernels::Stroke blush(const Vessel& vessel, size_t point, float value, Rng& rng);

}  // namespace dtunet::train
