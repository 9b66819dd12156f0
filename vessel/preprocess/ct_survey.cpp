#include "vessel/preprocess/ct_survey.hpp"

#include <algorithm>

#include "kernels/topology/components.hpp"
#include "kernels/volume/crop.hpp"
#include "kernels/volume/distance.hpp"
#include "kernels/volume/filters.hpp"
#include "kernels/volume/maps.hpp"
#include "kernels/volume/neighbourhood.hpp"
#include "kernels/volume/percentiles.hpp"
#include "kernels/volume/resample.hpp"
#include "vessel/preprocess/brain_mask_cranium.hpp"
#include "vessel/preprocess/levels.hpp"

namespace dtunet::vessel {
namespace {

using namespace kernels;

/// The brightest even voxels of the long, bright things that brain surrounds. Calcified glands are
/// short, and thin bone is not even.
float blood_in(const Tensor& hu, const Tensor& brain) {
  constexpr float kUsualBlood = 400;
  constexpr int64_t kLeastLength = 15;
  const Tensor bright = threshold(hu, kMostBrain, brain);
  const Tensor largest = largest_component(bright, Connectivity::corners);
  if (std::ranges::max(bounding_box(largest).extent.shape()) < kLeastLength) return kUsualBlood;
  const Tensor vessels =
      remove_small_components(bright, std::min<int64_t>(count_foreground(largest) / 8, 100)).mask;
  const Tensor cores = plateaus(hu, vessels, 0.6F, 1.2F);
  const bool any_wide = count_foreground(cores) >= 10;
  const float level =
      percentiles(masked(hu, any_wide ? cores : vessels), {any_wide ? 90.0 : 98.0}, 0)[0];
  return std::clamp(level, 140.0F, 1100.0F);
}

/// Closing the soft tissue takes in its vessels, but also a thin skull between brain and scalp. Its
/// largest body alone holds no skull, but fewer vessels, so it only overrules a far brighter level.
float blood_in_crop(const Tensor& hu, const Tensor& soft) {
  const auto blood_among = [&](const Tensor& tissue) {
    return blood_in(hu, on_grid_of(hu, erode(dilate(tissue, 2), 3)));
  };
  const float in_all = blood_among(soft);
  const Tensor middle = largest_component(erode(soft, 2), Connectivity::faces);
  if (count_foreground(middle) == 0) return in_all;
  const float in_brain = blood_among(logical_and(dilate(middle, 3), soft));
  return in_all > 1.5F * in_brain ? in_brain : in_all;
}

/// Vessels in the brain, and the even middles of the sinuses on the skull. A part of each is
/// enough, since the network then follows it.
Tensor candidates_in(const Tensor& hu, const Tensor& brain, const Levels& levels) {
  const Tensor like_blood =
      logical_and(in_range(hu, levels.at(0.4), levels.at(1.4)), dilate(brain, 5));
  const Tensor even = plateaus(blurred(hu.clone(), {0.6F, 0.6F, 0.6F}), like_blood, 0.82F, 1.15F);
  return remove_small_components(logical_or(threshold(hu, levels.at(0.28), brain), even), 12).mask;
}

/// From the share of each voxel that vessels fill: those over about 2 mm wide.
Tensor wide_middles(const Tensor& share) { return erode(threshold(share, 0.4F), 1); }

}  // namespace

VesselSpace VesselSpace::part(const Box& box, Extent whole) const {
  const auto cut = [&](const Tensor& mask) { return coarse_part(mask, box, whole); };
  return {cut(brain), cut(cavity), cut(surroundings), cut(candidates)};
}

Tensor VesselSpace::reach_of(const Tensor& vessels) const {
  const Tensor share = resample(vessels, Extent::of(cavity)).to(cavity.device());
  return logical_and(
      logical_or(dilate(threshold(share, 0.15F, cavity), 2), dilate(wide_middles(share), 5)),
      surroundings);
}

Tensor VesselSpace::starts_of(const Tensor& vessels) const {
  const Tensor share = resample(vessels, Extent::of(cavity)).to(cavity.device());
  return logical_or(brain, logical_and(wide_middles(share), cavity));
}

CtSurvey survey_ct(const Tensor& hu, const io::Grid& canonical_grid) {
  const Tensor fine = resample(hu, millimetre_extent(canonical_grid));
  // The rest is on voxels of 2 mm.
  const Tensor coarse = at_two_millimetres(fine);
  const Tensor soft = in_range(coarse, kLeastBrain, kMostBrain);
  const Tensor core = find_core(coarse);
  if (!core.defined()) return {blood_in_crop(fine, soft), std::nullopt};

  // The core keeps 6 mm off the skull, and off the widest vessels, over which this closes it.
  const Tensor closed = dilate(core, 8);
  const Tensor cavity = erode(closed, 3);
  VesselSpace space{on_grid_of(fine, logical_and(erode(closed, 6), erode(dilate(soft, 2), 3))),
                    on_grid_of(fine, cavity),
                    on_grid_of(fine, dilate(cavity, 15)),
                    {}};
  const float blood = blood_in(fine, space.brain);
  space.candidates = candidates_in(fine, space.brain, {kCtBrain, blood});
  return {blood, space};
}

}  // namespace dtunet::vessel
