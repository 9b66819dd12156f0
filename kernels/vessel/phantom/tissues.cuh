#pragma once

#include "kernels/vessel/phantom/scene.hpp"

namespace dtunet::kernels {

/// The value of a place that no stroke covers.
struct Tissues {
  Anatomy anatomy;
  const float* table;
  float edge;

  /// The share of a voxel that something fills, from how far inside it the voxel's centre lies.
  DTUNET_HD float filled(float depth, float softness = 0) const {
    return ease(clamped(0.5F + depth / (2 * (edge + softness))));
  }

  /// Likewise for the region where a variation is above 1, whose slope is only roughly known.
  DTUNET_HD float inside(const Variation& region, Vec place) const {
    if (region.size == 0) return 0;
    return filled((region.at(table, place) - 1) /
                  (1.5F * region.size * region.field.axes[0].norm()));
  }

  DTUNET_HD float wall_bump(Vec place) const {
    return clamped(anatomy.wall_bumps.at(table, place), -1, 1);
  }

  DTUNET_HD float brain(Vec place) const {
    const Brain& it = anatomy.brain;
    return mix(it.value + it.coarse.at(table, place), it.fluid, inside(it.fluid_spaces, place)) +
           it.fine.at(table, place);
  }

  DTUNET_HD float thickening(Vec place) const {
    return clamped(1 + anatomy.skull.thickness_variation.at(table, place), 0, 3);
  }

  DTUNET_HD float sheet(Vec place) const {
    const Sheets& it = anatomy.sheets;
    const float present = inside(it.extent, place);
    if (present == 0) return 0;
    // The distance to the surface is the field over its slope.
    constexpr float kStep = 0.25F;
    const float here = it.surface.at(table, place);
    const Vec slope{it.surface.at(table, place + Vec{kStep, 0, 0}) - here,
                    it.surface.at(table, place + Vec{0, kStep, 0}) - here,
                    it.surface.at(table, place + Vec{0, 0, kStep}) - here};
    const float distance = std::abs(here) * kStep / (slope.norm() + 1e-6F);
    const float softness = anatomy.skull.softness;
    const float half = it.thickness * thickening(place) / 2;
    return present * (filled(half - distance, softness) - filled(-half - distance, softness));
  }

  DTUNET_HD float bone(Vec place, float depth) const {
    const Skull& it = anatomy.skull;
    const float cortex = it.cortex * clamped(1 + it.cortex_variation.at(table, place), 0.1F, 3);
    const float in_marrow = filled(depth - cortex, it.softness);
    if (in_marrow == 0) return it.bone;
    const float marrow = it.marrow + it.trabeculae.at(table, place);
    return mix(it.bone, mix(marrow, it.air, inside(it.air_cells, place)), in_marrow);
  }

  /// `outside` is the distance from the cavity, and `canal_depth` that into what bone leaves free.
  DTUNET_HD float at(Vec place, float outside, float canal_depth) const {
    const Skull& skull = anatomy.skull;
    const float canal = filled(canal_depth);
    const float in_cavity = filled(-outside, skull.softness);
    float value = 0;
    if (in_cavity < 1) {
      const Vec unit = anatomy.cavity.unit(place);
      const float thickness =
          mix(skull.thickness, skull.base_thickness, clamped(-2 * unit.z - 1)) * thickening(place);
      const float in_neck =
          std::fmin(skull.neck - Vec{unit.x, unit.y, 0}.norm(), -unit.z) * anatomy.cavity.radii.x;
      const float in_head =
          filled(std::fmax(thickness + skull.scalp_thickness - outside, in_neck), skull.softness);
      // As a share of what the cavity leaves, so that thin bone is faint.
      const float in_bone =
          (filled(thickness - outside, skull.softness) - in_cavity) / (1 - in_cavity) * (1 - canal);
      const float fat = in_bone < 1 ? inside(skull.fat_lobes, place) * (1 - canal) : 0;
      value = mix(skull.air, mix(skull.scalp, skull.fat, fat), in_head);
      // A canal has a cortex too.
      const float in_wall = canal_depth > -kCanalWall ? -canal_depth : kNever;
      const float depth = std::fmin(std::fmin(outside, thickness - outside), in_wall);
      if (in_bone > 0) value = mix(value, bone(place, depth), in_bone);
    }
    if (in_cavity == 0) return value;
    const float soft = brain(place);
    return mix(value, mix(soft, anatomy.sheets.value, sheet(place) * (1 - canal)), in_cavity);
  }
};

}  // namespace dtunet::kernels
