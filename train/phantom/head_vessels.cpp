#include "train/phantom/head_vessels.hpp"

#include <algorithm>
#include <numbers>
#include <optional>

namespace dtunet::train {
namespace {

constexpr float kCarotidRadius = 2.2F;
constexpr float kTipRadius = 0.55F;

/// A point of one of the tree's vessels.
struct Spot {
  size_t vessel;
  size_t point;
};

class Tree {
 public:
  Tree(const kernels::Cavity& cavity, float step, float blood)
      : cavity_(cavity), step_(step), blood_(blood) {}

  /// `side` is -1 or 1. Returns its end.
  Spot add_carotid(float side) {
    const Vec end = in_cavity({0.25F * side, 0.05F, -0.55F});
    vessels.push_back(along(end.z, kCarotidRadius, [&](float t) -> Vec {
      return {end.x + 3 * side * (1 - t),
              end.y + 2.5F * std::sin(2 * std::numbers::pi_v<float> * t), t * end.z};
    }));
    vessels.back().lining = 1;
    parents_.emplace_back();
    return last_spot();
  }

  /// An arc over the right side of the brain, whose lumen touches the bone.
  void add_vessel_on_skull(Spot from) {
    constexpr float kRadius = 1.4F;
    const Vessel on_skull = along(1.3F * cavity_.radii.x, kRadius, [&](float t) {
      const Vec unit = Vec{std::cos(1.3F * t - 0.2F), -0.2F, std::sin(1.3F * t - 0.2F)}.unit();
      return in_cavity(unit) - (unit / cavity_.radii).unit() * kRadius;
    });
    branch(from, on_skull.points[0].place, {});
    parents_.emplace_back(last_spot());
    vessels.push_back(on_skull);
  }

  /// Each runs to the emptiest of a few places, from the nearest vessel in the brain.
  void add_branches(std::vector<Spot> sources, int count, Rng& rng) {
    for (; count > 0; --count) {
      Vec target = cavity_.centre;
      Spot parent = sources.front();
      float widest_gap = 0;
      for (int attempt = 0; attempt < 6; ++attempt) {
        const Vec place = in_cavity(rng.in_ball() * 0.85F);
        const auto gap = [&](Spot spot) { return (at(spot).place - place).norm(); };
        const Spot nearest = std::ranges::min(sources, {}, gap);
        if (gap(nearest) <= widest_gap) continue;
        widest_gap = gap(nearest);
        target = place;
        parent = nearest;
      }
      branch(parent, target, rng.in_ball() * 0.12F);
      for (Spot spot = last_spot(); spot.point > 0; --spot.point) sources.push_back(spot);
    }
  }

  /// Murray's law: the cube of a radius grows with the length of vessel that it feeds.
  void taper() {
    std::vector<std::vector<float>> fed;
    fed.reserve(vessels.size());
    for (const Vessel& vessel : vessels) fed.emplace_back(vessel.points.size());
    float most = 1;
    for (size_t i = vessels.size(); i-- > 0;) {
      for (size_t point = fed[i].size() - 1; point > 0; --point)
        fed[i][point - 1] += fed[i][point] + 1;
      if (const auto& parent = parents_[i]) fed[parent->vessel][parent->point] += fed[i][0];
      most = std::max(most, fed[i][0]);
    }
    for (size_t i = 0; i < vessels.size(); ++i) {
      for (size_t point = 0; point < fed[i].size(); ++point) {
        float& radius = vessels[i].points[point].radius;
        radius = std::max(
            radius, std::cbrt(kernels::mix(std::pow(kTipRadius, 3.0F),
                                           std::pow(kCarotidRadius, 3.0F), fed[i][point] / most)));
      }
    }
  }

  /// Two arcs between the spots, which close a ring as the circle of Willis does. They feed
  /// nothing.
  void add_circle(Spot left, Spot right) {
    for (const float front : {-1.0F, 1.0F}) {
      vessels.push_back(arc({at(left).place, 1, blood_}, {0, 5 * front, 0},
                            {at(right).place, 1, blood_}, {}, step_));
    }
  }

  std::vector<Vessel> vessels;

 private:
  Vec in_cavity(Vec unit) const { return cavity_.centre + cavity_.radii * unit; }
  const Vessel::Point& at(Spot spot) const { return vessels[spot.vessel].points[spot.point]; }
  Spot last_spot() const { return {vessels.size() - 1, vessels.back().points.size() - 1}; }

  /// On `curve` from 0 to 1, which is about `length` long.
  Vessel along(float length, float radius, const auto& curve) const {
    const int steps = static_cast<int>(length / step_) + 8;
    Vessel vessel;
    for (int i = 0; i <= steps; ++i)
      vessel.points.push_back(
          {curve(static_cast<float>(i) / static_cast<float>(steps)), radius, blood_});
    return vessel;
  }

  void branch(Spot from, Vec target, Vec sway) {
    vessels.push_back(arc({at(from).place, kTipRadius, blood_},
                          vessels[from.vessel].heading(from.point), {target, kTipRadius, blood_},
                          sway, step_));
    parents_.emplace_back(from);
  }

  const kernels::Cavity& cavity_;
  float step_;
  float blood_;
  std::vector<std::optional<Spot>> parents_;
};

}  // namespace

std::vector<Vessel> grow_head_vessels(const kernels::Cavity& cavity, float step, float blood,
                                      Rng& rng) {
  Tree tree(cavity, step, blood);
  const Spot left = tree.add_carotid(-1);
  const Spot right = tree.add_carotid(1);
  tree.add_vessel_on_skull(right);
  tree.add_branches({left, right}, 40, rng);
  tree.taper();
  tree.add_circle(left, right);
  return tree.vessels;
}

}  // namespace dtunet::train
