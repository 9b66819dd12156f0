#include "train/phantom/skull.hpp"

#include <algorithm>

#include "kernels/vessel/registration/image.hpp"

namespace dtunet::train {

using kernels::mix;
using kernels::Scene;
using kernels::Stroke;

float depth_in_skull(const Scene& scene, Vec place) {
  if (const Tensor& known = scene.background.obstacle_depth; known.defined()) {
    const kernels::Image<float> depths(known);
    const auto [d, h, w] = depths.extent;
    const Vec at =
        (place + scene.spacing * 0.5F) / scene.size() * kernels::place_of(d, h, w, {1, 1, 1});
    return depths.clamped({at.x - 0.5F, at.y - 0.5F, at.z - 0.5F}).value;
  }
  float depth = scene.anatomy.cavity.distance(kernels::Field::table().data(), place);
  for (const Stroke& stroke : scene.strokes) {
    if (stroke.kind == Stroke::Kind::process) depth = std::max(depth, stroke.depth_at(place));
  }
  return depth;
}

Vec towards_skull(const Scene& scene, Vec place) {
  const float here = depth_in_skull(scene, place);
  const auto rise = [&](Vec step) { return depth_in_skull(scene, place + step) - here; };
  return Vec{rise({1, 0, 0}), rise({0, 1, 0}), rise({0, 0, 1})}.unit();
}

void add_processes(Scene& scene, Rng& rng) {
  for (bool more = true; more; more = rng.happens(0.55F)) {
    Vec place = scene.size() * rng.in_box(0, 1);
    Vec heading = rng.direction();
    float radius = rng.scale(1.5F, 5);
    const Vec flattening = rng.vector(rng.sometimes(0.7F, 0, 2));
    const Vec corner = rng.vector(rng.sometimes(0.5F, 0, 0.25F));
    const float roughness = rng.between(0.05F, 0.3F);
    for (auto steps = static_cast<int>(rng.between(1, 6)); steps > 0; --steps) {
      const Vec end = place + heading * 4;
      const float next = std::min(radius * rng.between(0.6F, 1.3F), 6.0F);
      scene.strokes.push_back({.from = place,
                               .to = end,
                               .from_radius = radius,
                               .to_radius = next,
                               .value = 0,
                               .flattening = flattening,
                               .softness = scene.anatomy.skull.softness,
                               .kind = Stroke::Kind::process,
                               .corner = corner,
                               .roughness = roughness});
      place = end;
      radius = next;
      heading = (heading + rng.in_ball() * 0.6F).unit();
    }
  }
}

void add_crests(Scene& scene, Rng& rng) {
  const kernels::Skull skull = scene.anatomy.skull;
  for (auto attempts = static_cast<int>(rng.sometimes(0.75F, 4, 30)); attempts > 0; --attempts) {
    Vec place = scene.size() * rng.in_box(-0.1F, 1.1F);
    if (const float depth = depth_in_skull(scene, place); depth < -1 || depth > 2) continue;
    const float own_softness = rng.sometimes(0.7F, 0, 1);
    const float softness = std::max(skull.softness * rng.between(0.4F, 1), own_softness);
    const bool soft = softness > 0.6F;
    const float first = skull.bone * rng.scale(soft ? 0.12F : 0.7F, 1);
    const float last = soft ? mix(scene.anatomy.brain.value, first, rng.between(0, 0.6F)) : first;
    const float radius = rng.scale(soft ? 0.7F : 0.45F, soft ? 3 : 2);
    const Vec flattening = rng.vector(rng.between(0, 2.5F));
    const int steps = static_cast<int>(rng.scale(3, 18));
    Vec heading = rng.direction();
    for (int step = 0; step < steps; ++step) {
      const float done = static_cast<float>(step) / static_cast<float>(steps);
      const bool strays = std::abs(depth_in_skull(scene, place)) > (soft ? 2 : 0.5F) * radius;
      if (strays) heading = heading.across(towards_skull(scene, place));
      heading = (heading + rng.in_ball() * 0.25F).unit();
      const float here = radius * (1 - 0.5F * done) * rng.between(0.8F, 1.2F);
      scene.strokes.push_back({.from = place,
                               .to = place + heading * 2,
                               .from_radius = here,
                               .to_radius = here,
                               .value = mix(first, last, done),
                               .flattening = flattening,
                               .softness = softness,
                               .kind = Stroke::Kind::lump});
      place = place + heading * 2;
    }
  }
}

}  // namespace dtunet::train
