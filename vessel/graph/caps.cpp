#include "vessel/graph/caps.hpp"

#include <algorithm>

namespace dtunet::vessel::tracing {
namespace {

constexpr double kMarginVoxels = 1.25;
constexpr double kRimRadii = 0.15;

/// A voxel near the end, relative to the axis.
struct Sample {
  double along = 0;
  Point aside{};
  bool is_lumen = false;
};

struct Vote {
  double mm = 0;      // the cap's place on the axis at which it would just take a voxel in
  double weight = 0;  // positive for taking it in
};

struct Cap {
  double mm = 0;
  double support = 0;
};

Cap best_cap(std::vector<Vote> votes, double voxel_mm) {
  // A layer of voxels across the axis votes as one.
  const double grain = voxel_mm / 20;
  for (Vote& vote : votes) vote.mm = grain * std::round(vote.mm / grain);
  std::ranges::sort(votes, {}, &Vote::mm);
  Cap best;
  double support = 0;
  for (size_t i = 0; i + 1 < votes.size(); ++i) {
    support += votes[i].weight;
    if (support > best.support && votes[i].mm < votes[i + 1].mm)
      best = {(votes[i].mm + votes[i + 1].mm) / 2, support};
  }
  return best;
}

/// The last radius of the vessel and a margin around it, about the lumen's own middle there.
std::vector<Sample> samples_near_tip(const Probe& probe, const Point& tip, const Point& direction,
                                     double radius_mm) {
  const double margin = kMarginVoxels * probe.voxel_mm();
  std::vector<Sample> samples;
  Point sum{};
  double count = 0;
  for (const auto& [centre, is_lumen] :
       probe.voxels_around(tip - radius_mm / 2 * direction, 1.2 * (radius_mm + margin))) {
    const double along = dot(centre - tip, direction);
    const Point aside = centre - tip - along * direction;
    if (along > margin || along < -radius_mm - margin || norm(aside) > radius_mm + margin) continue;
    // Background with no lumen upstream of it lies beside a flat vessel, and not beyond its end.
    if (!is_lumen && !probe.contains(tip + aside - (radius_mm + margin) * direction)) continue;
    samples.push_back({along, aside, is_lumen});
    if (!is_lumen) continue;
    sum = sum + aside;
    ++count;
  }
  for (Sample& sample : samples) sample.aside = sample.aside - 1 / std::max(count, 1.0) * sum;
  return samples;
}

}  // namespace

Reach reach_of_axis(const Probe& probe, const Point& from, const Point& direction,
                    double radius_mm) {
  const Reach tip = probe.reach(from, direction);
  if (tip.at_border) return tip;

  std::vector<Vote> flat;
  std::vector<Vote> round;
  for (const auto& [along, aside, is_lumen] :
       samples_near_tip(probe, from + tip.mm * direction, direction, radius_mm)) {
    const double depth = radius_mm - norm(aside);
    if (depth <= 0 && !is_lumen) continue;
    // Background just inside the wall says little: a taper or a bend puts it there too.
    const double weight = is_lumen ? 1 : -std::min(1.0, depth / (kRimRadii * radius_mm));
    flat.push_back({along, weight});
    round.push_back({along - std::sqrt(std::max(0.0, depth * (2 * radius_mm - depth))), weight});
  }
  const Cap as_flat = best_cap(flat, probe.voxel_mm());
  const Cap as_round = best_cap(round, probe.voxel_mm());
  // On a thin vessel both may fit, and then the end lies between them.
  const double flatness = std::clamp(0.5 + (as_flat.support - as_round.support) / 2, 0.0, 1.0);
  return {std::max(0.0, tip.mm + std::lerp(as_round.mm, as_flat.mm, flatness))};
}

}  // namespace dtunet::vessel::tracing
