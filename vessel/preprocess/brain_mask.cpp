// Bone and its blurred rim take every value that blood does, so the mask is built the other way
// round: the soft tissue inside the skull, and then whatever bright thing proves to be a vessel.
// All of it happens on voxels of 1 mm, where a radius in voxels is one in millimetres.

#include "vessel/preprocess/brain_mask.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/topology/components.hpp"
#include "kernels/volume/crop.hpp"
#include "kernels/volume/distance.hpp"
#include "kernels/volume/maps.hpp"
#include "kernels/volume/neighbourhood.hpp"
#include "kernels/volume/percentiles.hpp"
#include "kernels/volume/refine.hpp"
#include "kernels/volume/resample.hpp"
#include "tensor/error.hpp"
#include "vessel/preprocess/brain_mask_cranium.hpp"
#include "vessel/preprocess/modality.hpp"

namespace dtunet::vessel {
namespace {

using namespace kernels;

// Hounsfield units.
constexpr float kMostAir = -200;
constexpr float kLeastBlood = 150;
constexpr float kLeastBone = 550;
/// Along bone, anything brighter is its rim.
constexpr float kMostBesideBone = 80;

/// From the middle of a vessel, as the searches below find it, to just beyond its wall.
constexpr float kVesselMargin = 2.3F;

/// What the searches for vessels share.
struct Anatomy {
  Tensor hu;
  /// Soft tissue with all that it surrounds: vessels, but also thin bone.
  Tensor brain;
  /// The part of that which is well clear of the skull.
  Tensor interior;
  /// This scan's arteries, in Hounsfield units.
  float blood;

  Anatomy(Tensor scan, const Tensor& soft)
      : hu(std::move(scan)),
        brain(fill_cavities(erode(dilate(soft, 2.5F), 2.5F))),
        interior(erode(dilate(soft, 4), 7.5F)) {
    // Without a cranium to bound it, soft tissue lies on both sides of the skull.
    const Tensor skull = crowded(logical_and(interior, threshold(hu, kLeastBone)), 5, 200);
    interior = logical_and_not(interior, dilate(skull, 5));
    // Only a wide vessel reaches the value of blood. With none, guess high: that loses no artery.
    const Tensor wide =
        plateaus(hu, logical_and(interior, threshold(hu, kLeastBlood)), 0.7F, 1.25F);
    const std::vector<float> level = percentiles(masked(hu, wide), {75}, 0);
    blood = level.empty() ? 500 : level[0];
  }

  float least_bone() const { return std::max({kLeastBone, blood + 200, 1.4F * blood}); }
  /// A voxel that is half blood and half bone.
  float most_lumen() const { return least_bone() + 250; }

  Tensor bone() const { return threshold(hu, least_bone()); }
  Tensor as_bright_as_blood(float least) const {
    return in_range(hu, std::max(least, kLeastBlood), 1.25F * blood);
  }
};

/// Follows wide arteries out of the interior, through the canals of the skull base.
Tensor arteries(const Anatomy& head, const Tensor& within) {
  // The shell in which bone's rim passes the value of blood is too thin to survive the erosion.
  const Tensor band = erode(in_range(head.hu, 0.7F * head.blood, 1.5F * head.blood), 1);
  const Tensor middles = logical_and(logical_and(band, head.as_bright_as_blood(0)), within);
  const Tensor reached = components_touching(middles, head.interior, Connectivity::corners);
  // Spongy bone can survive it, but it spreads in sheets: more than a tube puts in 13^3 voxels.
  const Tensor sheets = crowded(reached, 6, 250);
  return components_touching(logical_and_not(reached, sheets), head.interior,
                             Connectivity::corners);
}

/// Sinuses and other wide vessels on the skull are even right up to the brain, unlike bone's rim.
/// Evenness also carries an artery past spongy bone.
Tensor sinuses(const Anatomy& head, const Tensor& arteries, const Tensor& within) {
  const Tensor bright = logical_and(head.as_bright_as_blood(0.7F * head.blood), within);
  return components_touching(plateaus(head.hu, bright, 0.88F, 1.12F),
                             logical_or(arteries, dilate(head.brain, 2)), Connectivity::corners);
}

/// Narrow vessels are crests in the brain, or bumps on the smooth inside of the skull.
Tensor narrow_vessels(const Anatomy& head) {
  constexpr float kMostThinBone = 250;
  const Tensor bright = head.as_bright_as_blood(std::min(0.7F * head.blood, kMostThinBone));
  const Tensor crests = plateaus(head.hu, logical_and(bright, head.brain), -INFINITY, 1.25F);
  const Tensor on_bone = logical_and(head.brain, dilate(head.bone(), 3));
  return logical_or(crests, logical_and(on_bone, head.as_bright_as_blood(0.35F * head.blood)));
}

Tensor vessels(const Anatomy& head, const Tensor& within) {
  const Tensor wide = arteries(head, within);
  return dilate(logical_or(logical_or(wide, sinuses(head, wide, within)), narrow_vessels(head)),
                kVesselMargin);
}

/// Faint sheets that reach into the brain from the skull, such as the roofs of the orbits.
Tensor thin_bone(const Anatomy& head, const Tensor& vessels) {
  const Tensor bright = logical_and_not(threshold(head.hu, kMostBrain), vessels);
  const Tensor skull = logical_and_not(bright, dilate(head.brain, 1));
  const Tensor attached = components_touching(bright, skull, Connectivity::faces);
  return dilate(crowded(logical_and(attached, head.brain), 3, 25), 1);
}

Tensor mask_inside_skull(const Tensor& scan, const Tensor& hu, const Cranium& cranium) {
  const Tensor part = crop(hu, cranium.box);
  const Tensor soft = logical_and(in_range(part, kLeastBrain, kMostBrain), cranium.reach);
  const Anatomy head(part, components_touching(soft, cranium.core, Connectivity::faces));
  const Tensor kept = vessels(head, cranium.surroundings);
  const Tensor bone = logical_or(logical_and_not(head.bone(), head.interior),
                                 logical_and_not(thin_bone(head, kept), cranium.core));
  const auto whole = [&](const Tensor& mask) { return uncrop(mask, cranium.box, Extent::of(hu)); };
  return refine(scan,
                {whole(logical_or(logical_and_not(head.brain, bone), kept)), head.most_lumen()},
                {whole(dilate(head.brain, 1)), kMostBesideBone});
}

Tensor mask_without_skull(const Tensor& scan, const Tensor& hu) {
  if (looks_like_offset_ct(scan)) {
    fail("the scan's soft tissue is near 1060, not in Hounsfield units: subtract 1024 from it");
  }
  // On the scan's own voxels: averaging would sink a lone thin vessel into a dark background.
  const Tensor measured = logical_and_not(threshold(scan, kMostAir), blank(scan));
  const Tensor body = dilate(threshold(resample(measured, Extent::of(hu)), 0), 1);
  const Anatomy head(hu, in_range(hu, -INFINITY, kMostBrain));
  const Tensor bone = dilate(logical_and_not(head.bone(), head.interior), 1.5F);
  return refine(scan, {logical_or(logical_and_not(body, bone), vessels(head, body)), INFINITY},
                {body, kMostBesideBone});
}

}  // namespace

BrainMask brain_mask(const Tensor& hu, const io::Grid& canonical_grid) {
  if (hu.shape() != canonical_grid.shape()) {
    fail("a scan of shape {} is not on a grid of {}", to_string(hu.shape()),
         to_string(canonical_grid.shape()));
  }
  const Tensor coarse = resample(hu, millimetre_extent(canonical_grid));
  if (const std::optional<Cranium> cranium = find_cranium(coarse)) {
    return {mask_inside_skull(hu, coarse, *cranium), true};
  }
  return {mask_without_skull(hu, coarse), false};
}

}  // namespace dtunet::vessel
