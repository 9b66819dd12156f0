#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "kernels/device/extent.hpp"
#include "kernels/vessel/phantom/field.cuh"

// What a synthetic angiogram shows and how it was scanned. Lengths are in millimetres, and values
// are the image's: Hounsfield units for CT. The defaults leave each feature out.
namespace dtunet::kernels {

constexpr float kNever = std::numeric_limits<float>::infinity();

/// The most dense bone around a canal.
constexpr float kCanalWall = 1;

DTUNET_HD Vec place_of(int64_t z, int64_t y, int64_t x, Vec spacing) {
  return Vec{static_cast<float>(x), static_cast<float>(y), static_cast<float>(z)} * spacing;
}

/// A tapering tube with round ends. Vessels are chains of them.
struct Stroke {
  enum class Kind : int32_t {
    vessel,
    lump,     // solid: calcium, a crest of bone, fat
    process,  // of the skull, whose layers it has instead of a value
  };

  Vec from;
  Vec to;
  float from_radius;
  float to_radius;
  float value;
  /// Distances along this count `sqrt(1 + its length^2)` times, which flattens the tube.
  Vec flattening{};
  float lining = 0;    // bone keeps this far away, as in a canal
  float softness = 0;  // of its edge, if it is no vessel
  Kind kind = Kind::vessel;

  /// Towards one of three corners of the section. Its length is the share by which they stand out.
  Vec corner{};
  float roughness = 0;        // the share of the radius by which the wall may be off
  bool ends_at_bone = false;  // and so takes its shape, as a sinus does

  /// How far inside a place lies; negative outside. `bump` is the wall's there, from -1 to 1.
  DTUNET_HD float depth_at(Vec place, float bump = 0, float least_radius = 0) const {
    const Vec axis = to - from;
    const float along = clamped((place - from).dot(axis) / (axis.dot(axis) + 1e-12F));
    const Vec aside = place - from - axis * along;
    const float flattened = aside.dot(flattening);
    float swelling = 1 + roughness * bump;
    if (const float share = corner.norm(); share > 0) {
      const float cosine = aside.unit().dot(corner) / share;
      swelling += share * cosine * (4 * cosine * cosine - 3);  // of three times the angle
    }
    return std::fmax(mix(from_radius, to_radius, along) * swelling, least_radius) -
           std::sqrt(aside.dot(aside) + flattened * flattened);
  }

  /// No place farther from the axis is inside.
  float greatest_radius() const {
    return std::fmax(from_radius, to_radius) * (1 + roughness + corner.norm());
  }
};

/// The inside of the skull: an ellipsoid with bumps.
struct Cavity {
  Vec centre{};
  Vec radii{1, 1, 1};
  Variation bumps{};
  Variation ridges{};

  DTUNET_HD Vec unit(Vec place) const { return (place - centre) / radii; }

  /// Negative inside. Without bumps it is exact to first order at the surface.
  DTUNET_HD float distance(const float* table, Vec place) const {
    const Vec at = unit(place);
    const float level = at.norm();
    const float smooth = level < 0.1F ? -radii.z : level * (level - 1) / (at / radii).norm();
    return smooth + bumps.at(table, place) + ridges.at(table, place);
  }
};

/// Layers from the cavity outwards.
struct Skull {
  float thickness = 4;
  float base_thickness = 4;  // towards low z
  Variation thickness_variation{};
  float cortex = kNever;         // the thickness of the dense bone on both sides of the marrow
  Variation cortex_variation{};  // as a share of it
  float softness = 0;            // of bone's edges, beyond that of all others

  float bone = 0;
  float marrow = 0;
  Variation trabeculae{};
  Variation air_cells{};  // the marrow is air where this is above 1

  float scalp_thickness = 3;
  float neck = 0;  // its radius as a share of the cavity's
  float scalp = 0;
  float fat = 0;
  Variation fat_lobes{};  // the scalp is fat where this is above 1
  float air = 0;
};

/// Thin bone or a fold of dura: where one field is 0 and another above 1.
struct Sheets {
  Field surface{};
  Variation extent{};
  float thickness = 0;
  float value = 0;
};

struct Brain {
  float value = 0;
  Variation coarse{};
  Variation fine{};
  Variation fluid_spaces{};  // fluid where this is above 1
  float fluid = 0;
};

struct Anatomy {
  Cavity cavity{};
  Skull skull{};
  Brain brain{};
  Sheets sheets{};
  Variation flow{};  // varies the blood's contrast, as a share of it
  Variation wall_bumps{};
  float core_loss = 0;  // the share that is lost 2 mm and more inside a vessel
};

struct Scanner {
  Vec blur{};           // in voxels, before the noise
  Vec noise_blur{};     // and after it
  Vec slices{1, 1, 1};  // the share of the voxels that were measured; the rest are interpolated
  float noise = 0;
  float noise_in_signal = 0;  // more noise, as a share of the value
  bool magnitude = false;     // MR has no negative values
  Variation streaks{};
  Variation bias{};  // as a share of the value

  // The image and the labels are 0 beyond the cavity by this much, and where `blanked` is above 1.
  float kept_beyond_cavity = kNever;
  Variation blanked{};
  float floor = -kNever;   // values below it are 0 too
  float ceiling = kNever;  // and those above it are clipped

  uint64_t key = 0;
};

/// A piece of a real scan in place of the skull and the brain.
struct Background {
  Tensor image{};  // f32 [D, H, W] on the painting device
  /// On the host, on any grid over the same field: how far a place lies within what vessels avoid.
  Tensor obstacle_depth{};
  // What is brighter than `knee` is made so by `gain` times as much.
  float knee = kNever;
  float gain = 1;
};

struct Scene {
  Extent extent{};
  Vec spacing{};
  float edge = 0;  // partial volume: every edge is a smooth step of this half width
  Anatomy anatomy{};
  Scanner scanner{};
  std::vector<Stroke> strokes{};
  std::vector<uint32_t> centerline{};  // offsets of voxels
  /// A thinner vessel is labelled as this thick. No network could place a line of single voxels,
  /// and where it is unsure it leaves a gap.
  float least_labelled_radius = 0;
  Background background{};

  /// Of the field of view.
  Vec size() const { return place_of(extent.d, extent.h, extent.w, spacing); }
};

}  // namespace dtunet::kernels
