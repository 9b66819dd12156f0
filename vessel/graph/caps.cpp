#include "vessel/graph/caps.hpp"

#include <algorithm>

namespace dtunet::vessel::tracing {
namespace {

// Of the radius. Nearer to the wall, a taper or a bend would pass for a round cap.
constexpr double kCore = 0.9;

struct Sample {
  double mm = 0;  // the cap's place on the axis at which it would just take this voxel in
  bool is_lumen = false;
};

struct Cap {
  double mm = 0;
  int64_t wrong_voxels = 0;
};

/// The cap that takes in as many voxels as are lumen. Some must be, and not all.
Cap best_cap(std::vector<Sample>& samples, int64_t lumen_voxels) {
  const auto first_out = samples.begin() + lumen_voxels;
  std::ranges::nth_element(samples, first_out, {}, &Sample::mm);
  const std::span<const Sample> taken(samples.begin(), first_out);
  return {(std::ranges::max(taken, {}, &Sample::mm).mm + first_out->mm) / 2,
          std::ranges::count(taken, false, &Sample::is_lumen)};
}

}  // namespace

Reach reach_of_axis(const Probe& probe, const Point& from, const Point& direction,
                    double radius_mm) {
  const Reach tip = probe.reach(from, direction);
  if (tip.at_border) return tip;

  const double margin = 1.5 * probe.voxel_mm();
  std::vector<Sample> flat;
  std::vector<Sample> round;
  const Point middle = from + (tip.mm - radius_mm / 2) * direction;
  for (const auto& [centre, is_lumen] : probe.voxels_around(middle, 1.2 * radius_mm + margin)) {
    const double along = dot(centre - from, direction);
    const double aside = norm(centre - from - along * direction);
    if (aside > kCore * radius_mm || along > tip.mm + margin || along < tip.mm - radius_mm - margin)
      continue;
    flat.push_back({along, is_lumen});
    round.push_back({along - std::sqrt(radius_mm * radius_mm - aside * aside), is_lumen});
  }
  const int64_t lumen_voxels = std::ranges::count(flat, true, &Sample::is_lumen);
  if (lumen_voxels == 0 || lumen_voxels == std::ssize(flat))
    return {std::max(0.0, tip.mm - radius_mm / 2)};

  const Cap as_flat = best_cap(flat, lumen_voxels);
  const Cap as_round = best_cap(round, lumen_voxels);
  const double mm = as_flat.wrong_voxels < as_round.wrong_voxels   ? as_flat.mm
                    : as_flat.wrong_voxels > as_round.wrong_voxels ? as_round.mm
                                                                   : (as_flat.mm + as_round.mm) / 2;
  return {std::max(0.0, mm)};
}

}  // namespace dtunet::vessel::tracing
