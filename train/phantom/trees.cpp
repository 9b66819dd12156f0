#include "train/phantom/trees.hpp"

#include <algorithm>

#include "train/phantom/skull.hpp"

namespace dtunet::train {
namespace {

using kernels::clamped;
using kernels::mix;

// In voxels.
constexpr float kLeastRadius = 0.5F;

/// What a vessel does about the skull.
enum class Course { avoids, hugs, pierces };

/// A vessel that has yet to grow.
struct Bud {
  Vessel::Point start;
  Vec heading;
  Course course;
  float gap;          // that it keeps from the skull, or the lining of its canal
  float flatness;     // the length of its flattening
  Vec normal;         // the direction of that
  float corners = 0;  // how far three of them stand out, as in a sinus
  int generation = 0;
  Vec first_heading{};  // set as it begins to grow
  bool ends_at_bone = false;
};

class Garden {
 public:
  Garden(const kernels::Scene& scene, const Flora& flora, Rng& rng)
      : scene_(scene), flora_(flora), rng_(rng) {}

  std::vector<Vessel> grow() {
    // A large scene holds more trees, in proportion to its cross-section.
    const float area = std::pow(static_cast<float>(scene_.extent.voxels()), 2.0F / 3) / (48 * 48);
    const auto trees = static_cast<int>(std::ceil(area * rng_.scale(1, 9)));
    if (flora_.carotid) plant_carotid();
    if (flora_.sinus) plant_sinus();
    for (int tree = 0; tree < trees; ++tree) {
      plant(tree == 0 && buds_.empty() && rng_.happens(0.4F)
                ? rng_.scale(3, flora_.widest)
                : rng_.scale(0.7F, rng_.happens(0.4F) ? 5 : 2));
    }
    while (!buds_.empty()) {
      const Bud bud = buds_.back();
      buds_.pop_back();
      const Vessel vessel = shoot(bud);
      if (vessel.points.size() < 2) continue;
      vessels_.push_back(vessel);
      const float radius = bud.start.radius / voxel_;
      if (bud.course == Course::avoids && bud.flatness == 0 && radius > 1 && radius < 5 &&
          rng_.happens(0.3F))
        accompany(vessel);
    }
    while (vessels_.size() > 1 && rng_.happens(0.5F)) close_a_loop();
    return vessels_;
  }

 private:
  float outside(Vec place) const { return depth_in_skull(scene_, place); }

  /// Blur would sink a thinner vessel of this value into the noise, and a label there would teach
  /// a network to guess.
  float least_radius(float value) const {
    constexpr float kLeastContrastToNoise = 1.7F;
    const kernels::Scanner& scanner = scene_.scanner;
    const float share =
        kLeastContrastToNoise * scanner.noise / (value - scene_.anatomy.brain.value);
    const float variance =
        scanner.blur.y * scanner.blur.y + scanner.noise_blur.y * scanner.noise_blur.y + 0.1F;
    // The middle of a blurred tube keeps 1 - exp(-r^2 / 2 variance) of its contrast.
    const float radius = std::sqrt(-2 * variance * std::log(1 - std::min(share, 0.6F)));
    return std::max(radius, kLeastRadius) * voxel_;
  }

  /// How far a vessel may still move towards the skull.
  float room_of(const Bud& bud, const Vessel::Point& at) const {
    return -outside(at.place) - bud.gap - at.radius / std::sqrt(1 + bud.flatness * bud.flatness);
  }

  /// Veins and sinuses may be ribbons and arteries oval, but none under two voxels thick.
  float flatness_for(float radius_in_voxels, bool vein) {
    const float flatness = rng_.sometimes(vein ? 0.7F : 0.25F, 0.3F,
                                          vein ? flora_.flattest : std::min(flora_.flattest, 1.8F));
    return std::min(flatness, std::sqrt(std::max(radius_in_voxels * radius_in_voxels - 1, 0.0F)));
  }

  float with_strength(float share) const {
    return mix(scene_.anatomy.brain.value, flora_.blood, share);
  }

  /// Moves it to the skull and turns it along that. False if it stays stuck in bone.
  bool lay_on_skull(Bud& bud) const {
    bud.course = Course::hugs;
    for (int round = 0; round < 6; ++round)
      bud.start.place = bud.start.place +
                        towards_skull(scene_, bud.start.place) * (0.7F * room_of(bud, bud.start));
    bud.heading = bud.heading.across(towards_skull(scene_, bud.start.place)).unit();
    return room_of(bud, bud.start) >= -voxel_;
  }

  void plant_both_ways(Bud bud) {
    buds_.push_back(bud);
    bud.heading = bud.heading * -1;
    buds_.push_back(bud);
  }

  /// It starts in bone where the scene has some.
  void plant_carotid() {
    Vec place = size_ * rng_.in_box(0.15F, 0.85F);
    for (int tries = 0; tries < 4 && outside(place) < 0; ++tries)
      place = size_ * rng_.in_box(0.15F, 0.85F);
    plant_both_ways(
        {.start = {place, rng_.scale(1.3F, 3.3F), with_strength(rng_.between(0.9F, 1.05F))},
         .heading = rng_.direction(),
         .course = Course::pierces,
         .gap = rng_.sometimes(0.75F, 0.05F, 1.3F),
         .flatness = rng_.sometimes(0.2F, 0.2F, 0.9F),
         .normal = rng_.direction()});
  }

  /// Bone cuts a part of it off, or it lies in a groove, or only touches.
  void plant_sinus() {
    const float radius = rng_.scale(1.8F, 6.5F);
    const float flatness = rng_.sometimes(0.5F, 0.3F, 0.4F * radius);
    const float thickness = radius / std::sqrt(1 + flatness * flatness);
    Bud bud{.start = {size_ * rng_.in_box(0.15F, 0.85F), radius,
                      with_strength(rng_.between(0.45F, 1.1F))},
            .heading = rng_.direction(),
            .course = Course::hugs,
            .gap = -rng_.sometimes(0.75F, 0, 0.7F) * thickness,
            .flatness = flatness,
            .normal = rng_.direction(),
            .corners = rng_.sometimes(0.5F, 0.05F, 0.3F),
            .ends_at_bone = rng_.happens(0.55F)};
    if (lay_on_skull(bud)) plant_both_ways(bud);
  }

  /// Two buds that leave one point in opposite directions.
  void plant(float radius_in_voxels) {
    const bool vein = rng_.happens(radius_in_voxels > 3 ? 0.55F : 0.3F);
    const float faintest = radius_in_voxels < 2.5F ? flora_.faintest : 0.8F;
    const float strength =
        std::min(rng_.between(vein ? std::min(faintest, 0.5F) : faintest, 1.15F), 1.0F);
    const Vec place = size_ * rng_.in_box(0, 1);
    const Vec heading = rng_.direction();
    const float clearance = rng_.sometimes(0.7F, 0, vein ? 3 : 1.5F);
    Bud bud{.start = {place, radius_in_voxels * voxel_, with_strength(strength)},
            .heading = heading,
            .course = Course::avoids,
            .gap = clearance + scene_.anatomy.skull.softness * rng_.between(0.2F, 1),
            .flatness = flatness_for(radius_in_voxels, vein),
            .normal = rng_.direction(),
            .corners = vein && radius_in_voxels > 2 ? rng_.sometimes(0.65F, 0.05F, 0.3F) : 0};
    // On bone that partial volume makes faint, nothing would tell a narrow vessel from a ridge.
    const kernels::Skull& skull = scene_.anatomy.skull;
    if (radius_in_voxels < 2.5F && std::min(skull.cortex, skull.thickness) < 0.8F)
      bud.gap += rng_.between(0.2F, 1);
    // Most that would start in the skull try elsewhere, or it would be lined with vessels.
    for (int tries = 0; tries < 2 && radius_in_voxels < 2.5F && room_of(bud, bud.start) < 0;
         ++tries)
      bud.start.place = size_ * rng_.in_box(0, 1);
    const float room = room_of(bud, bud.start);
    if (room < 0 && radius_in_voxels > 2.5F && !vein && rng_.happens(0.6F)) {
      bud.course = Course::pierces;
      bud.gap = rng_.between(0.05F, 1.3F);
    } else if (room < 0 || (room < 8 && rng_.happens(0.2F))) {
      if (!lay_on_skull(bud)) return;
    }
    radius_in_voxels > 1.5F || rng_.happens(0.85F) ? plant_both_ways(bud) : buds_.push_back(bud);
  }

  bool has_left(const Vessel::Point& at) const {
    const Vec from_centre = at.place - size_ * 0.5F;
    const float margin = at.radius + 2;
    return std::abs(from_centre.x) > size_.x / 2 + margin ||
           std::abs(from_centre.y) > size_.y / 2 + margin ||
           std::abs(from_centre.z) > size_.z / 2 + margin;
  }

  /// A random walk whose curvature changes slowly.
  Vessel shoot(Bud bud) {
    Vessel vessel{{bud.start},
                  bud.course == Course::pierces ? bud.gap : 0,
                  rng_.sometimes(0.7F, 0, bud.corners > 0 ? 0.35F : 0.22F),
                  bud.ends_at_bone};
    Vessel::Point at = bud.start;
    bud.first_heading = bud.heading;
    const float winding = rng_.scale(0.04F, 0.35F) / std::sqrt(at.radius + 0.3F);
    const float taper = rng_.between(0, at.radius < 2 * voxel_ ? 0.03F : 0.012F);
    const float beading = rng_.between(0, 0.2F);
    const kernels::Field beads = rng_.field(2 + 3 * at.radius);
    const float branch_spacing = rng_.scale(12, 70);
    Vec bend = rng_.in_ball();
    for (float left = size_.norm();
         left > 0 && !has_left(at) && at.radius >= least_radius(at.value);) {
      const float step = clamped(0.6F * at.radius, 1.6F * voxel_, 4 * voxel_);
      left -= step;
      bend = bend * 0.85F + rng_.in_ball();
      bud.heading = (bud.heading + bend * std::min(winding * step, 0.4F * step / at.radius)).unit();
      if (bud.course != Course::pierces && !steer(bud, at, step)) break;
      at.place = at.place + bud.heading * step;
      at.radius *= 1 - taper * step;
      bud.normal = bud.normal.across(bud.heading).unit();
      at.flattening = bud.normal * bud.flatness;
      at.corner = bud.normal * -bud.corners;
      vessel.points.push_back(at);
      vessel.points.back().radius *=
          1 + beading * clamped(beads.at(kernels::Field::table().data(), at.place), -1, 1);
      if (bud.generation < 3 && at.radius > 0.8F * voxel_ && rng_.happens(step / branch_spacing))
        branch(bud, at);
    }
    if (bud.start.radius > 1.8F * voxel_ && bud.start.radius < 3 && bud.course != Course::hugs &&
        rng_.happens(0.16F)) {
      const float length = rng_.between(1, 2.5F) * bud.start.radius;
      const float share = std::min(rng_.between(0.35F, 0.95F), 0.86F);
      vessel.narrow(rng_.below(vessel.points.size()), share, length);
    }
    return vessel;
  }

  /// Turns along the skull. False if the vessel has got stuck in it.
  bool steer(Bud& bud, const Vessel::Point& at, float step) const {
    const float room = room_of(bud, at);
    if (bud.course == Course::avoids && room > 2 * step) return true;
    const Vec wall = towards_skull(scene_, at.place);
    const float approach = clamped(0.5F * room / step, -0.7F, 0.7F);
    if (bud.course == Course::hugs || bud.heading.dot(wall) > approach)
      bud.heading = (bud.heading.across(wall).unit() + wall * approach).unit();
    if (bud.course == Course::hugs) bud.normal = wall;
    // One that a pocket of bone has turned round would only line it.
    return room > -at.radius - 2 * voxel_ && bud.heading.dot(bud.first_heading) > -0.2F;
  }

  /// By Murray's law, the cubes of the radii add up.
  void branch(const Bud& parent, Vessel::Point& at) {
    Bud child = parent;
    child.start = at;
    child.start.radius = at.radius * rng_.scale(0.2F, 0.8F);
    child.start.value = mix(scene_.anatomy.brain.value, at.value, rng_.between(0.8F, 1));
    child.start.radius = std::max(child.start.radius, 1.2F * least_radius(child.start.value));
    if (child.start.radius > 0.85F * at.radius) return;
    const Vec aside = rng_.direction().across(parent.heading).unit();
    child.heading = (parent.heading * rng_.between(0, 1.2F) + aside).unit();
    child.flatness = child.corners = 0;
    child.ends_at_bone = false;
    child.gap = std::max(child.gap, 0.0F) + 0.5F;
    if (parent.course == Course::pierces && outside(at.place) > 0) return;
    child.course = Course::avoids;
    if (const Vec wall = towards_skull(scene_, at.place); parent.course == Course::hugs)
      child.heading = (child.heading.across(wall) - wall * rng_.between(0.2F, 1)).unit();
    ++child.generation;
    buds_.push_back(child);
    at.radius = std::cbrt(std::pow(at.radius, 3.0F) - 0.7F * std::pow(child.start.radius, 3.0F));
  }

  /// A second vessel at the side of this one, like the two anterior cerebral arteries. Where they
  /// touch they are as flat as a plate of bone.
  void accompany(const Vessel& vessel) {
    const float size = rng_.between(0.65F, 1.1F);
    const float usual_gap = rng_.between(-0.5F, 0.7F);
    const kernels::Variation parting = rng_.variation(rng_.between(0.1F, 1), 5, 15);
    Vec side = rng_.direction();
    Vessel twin{{}, 0, vessel.roughness};
    for (size_t index = 0; index < vessel.points.size(); ++index) {
      Vessel::Point at = vessel.points[index];
      side = side.across(vessel.heading(index)).unit();
      const float gap = usual_gap + parting.at(kernels::Field::table().data(), at.place);
      at.place = at.place + side * ((1 + size) * at.radius + std::max(gap, -0.4F * at.radius));
      at.radius *= size;
      if (outside(at.place) > -at.radius || at.radius < least_radius(at.value)) break;
      twin.points.push_back(at);
    }
    if (twin.points.size() > 3) vessels_.push_back(twin);
  }

  void close_a_loop() {
    const auto any_point = [&]() -> const Vessel::Point& {
      const Vessel& vessel = vessels_[rng_.below(vessels_.size())];
      return vessel.points[rng_.below(vessel.points.size())];
    };
    Vessel::Point from = any_point();
    Vessel::Point to = any_point();
    // A communicating artery may be far thinner than those that it joins.
    from.radius = to.radius = std::max(rng_.scale(0.15F, 0.9F) * std::min(from.radius, to.radius),
                                       least_radius(from.value));
    const Vec heading = rng_.direction();
    const Vessel link = arc(from, heading, to, rng_.in_ball() * 0.12F, 2 * voxel_);
    if (std::ranges::all_of(link.points,
                            [&](const auto& it) { return outside(it.place) < -it.radius; }))
      vessels_.push_back(link);
  }

  const kernels::Scene& scene_;
  Flora flora_;
  Rng& rng_;
  const Vec size_ = scene_.size();
  const float voxel_ = std::cbrt(scene_.spacing.x * scene_.spacing.y * scene_.spacing.z);
  std::vector<Bud> buds_;
  std::vector<Vessel> vessels_;
};

}  // namespace

std::vector<Vessel> grow_trees(const kernels::Scene& scene, const Flora& flora, Rng& rng) {
  return Garden(scene, flora, rng).grow();
}

}  // namespace dtunet::train
