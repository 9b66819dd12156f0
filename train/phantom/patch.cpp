#include "train/phantom/patch.hpp"

#include <algorithm>

#include "train/phantom/obstacles.hpp"
#include "train/phantom/skull.hpp"
#include "train/phantom/trees.hpp"

namespace dtunet::train {
namespace {

using kernels::Anatomy;
using kernels::mix;
using kernels::Scanner;
using kernels::Scene;

/// Where in the head a patch lies: the vault is smooth, and the base of the skull rugged.
enum class Site { brain, vault, base };

/// The shapes, which both modalities share.
Anatomy random_shapes(Vec size, Site site, Rng& rng) {
  Anatomy anatomy;
  auto& [cavity, skull, brain, sheets, flow, wall_bumps, core_loss] = anatomy;
  const bool in_brain = site == Site::brain;
  const bool base = site == Site::base;
  const float radius = in_brain ? 1000 : rng.scale(base ? 22 : 45, 100);
  const float depth = in_brain ? 500 : std::min(rng.between(-0.15F, 0.35F) * size.norm(), radius);
  cavity.radii = {radius, radius, radius};
  cavity.centre = size * 0.5F + rng.direction() * (radius - depth);
  if (!in_brain) {
    const float bump = rng.scale(7, 25);
    cavity.bumps = {rng.field(bump, 2.5F), bump * rng.between(0, base ? 0.45F : 0.06F)};
    cavity.ridges = {rng.field(rng.scale(2.5F, 6), 4), rng.sometimes(0.6F, 0, base ? 1.2F : 0.4F)};
  }
  const bool thin = base && rng.happens(0.5F);
  skull.thickness = skull.base_thickness =
      thin ? rng.scale(0.3F, 2.5F) : rng.scale(2, base ? 25 : 10);
  skull.thickness_variation = {rng.field(rng.scale(3, 16), 5), rng.between(0, base ? 1 : 0.25F)};
  skull.cortex = base ? rng.scale(0.2F, 1.8F) : rng.scale(0.5F, 2.5F);
  skull.cortex_variation = rng.variation(rng.between(0, base ? 0.8F : 0.2F), 2, 10);
  skull.softness = rng.sometimes(base ? 0.25F : 0.4F, 0.3F, 3.5F);
  skull.air_cells = rng.variation(base ? rng.sometimes(0.5F, 0.8F, 4) : 0, 2, 14);
  skull.scalp_thickness = base ? rng.sometimes(0.6F, 0, 50) : rng.between(3, 10);
  skull.fat_lobes = rng.variation(rng.between(0.8F, 8), 2, 20);
  brain.fluid_spaces = {rng.field(rng.scale(2.5F, 14), 3), rng.sometimes(0.7F, 0.6F, 2.5F)};
  wall_bumps = rng.variation(0.6F, 1.5F, 6);
  if (rng.happens(base ? 0.55F : 0.2F)) {
    sheets = {rng.field(rng.scale(10, 40)), rng.variation(rng.between(1, 6), 6, 25),
              rng.scale(0.25F, 2)};
  }
  return anatomy;
}

Scanner random_scanner(Rng& rng) {
  Scanner scanner{.key = rng.bits()};
  const float blur = rng.between(0, 0.85F);
  const float grain = rng.between(0.25F, 0.85F);
  scanner.blur = rng.in_box(0.6F, 1.15F) * blur;
  scanner.noise_blur = rng.in_box(0.8F, 1.15F) * grain;
  if (rng.happens(0.2F)) {
    float Vec::* const axis = rng.happens(0.8F) ? &Vec::x : rng.happens(0.5F) ? &Vec::y : &Vec::z;
    scanner.slices.*axis = rng.scale(0.33F, 0.7F);
    scanner.noise_blur.*axis = 0.32F / scanner.slices.*axis;
  }
  if (rng.happens(0.12F)) scanner.kept_beyond_cavity = rng.between(-2, 3);
  scanner.blanked = rng.variation(rng.sometimes(0.1F, 0.8F, 3), 20, 80);
  return scanner;
}

/// What a modality's look leaves for the strokes.
struct Values {
  float blood;
  float least_calcium;
  float most_calcium;
  vessel::Levels levels;
};

Values look_like_ct(Scene& scene, Site site, Rng& rng) {
  auto& [cavity, skull, brain, sheets, flow, wall_bumps, core_loss] = scene.anatomy;
  const float blood = rng.scale(150, 900);
  brain.value = rng.between(22, 55);
  brain.coarse = rng.variation(rng.between(0, 8), 3, 15);
  brain.fine = rng.variation(rng.sometimes(0.5F, 0, 8), 1, 3);
  brain.fluid = rng.happens(0.85F) ? rng.between(0, 20) : rng.between(50, 85);
  skull.bone = rng.scale(std::max(500.0F, 1.1F * blood), 2200);
  skull.marrow = rng.happens(0.45F) ? rng.between(-30, 200) : rng.between(60, 0.7F * skull.bone);
  skull.trabeculae = rng.variation(rng.between(0, 0.6F) * std::abs(skull.marrow), 0.8F, 3);
  skull.scalp = rng.between(30, 80);
  skull.fat = rng.between(-110, -40);
  skull.air = rng.happens(0.9F) ? -1000 : rng.between(0, 50);
  // Away from the base a sheet is nearly always dura, and a bright ribbon a vessel.
  sheets.value = rng.happens(site == Site::base ? 0.65F : 0.12F) ? rng.between(0.3F, 1) * skull.bone
                                                                 : rng.between(60, 130);
  flow = rng.variation(rng.sometimes(0.6F, 0, 0.12F), 5, 20);

  Scanner& scanner = scene.scanner;
  scanner.noise = std::min(rng.scale(6, 80), 0.24F * (blood - brain.value));
  // Streaks are narrow, long, and lie within a few slices.
  const Vec across = rng.direction().across({1, 0, 0}).unit();
  const Vec along{0, across.z, -across.y};
  scanner.streaks = {
      {{across * (1 / rng.scale(0.8F, 4)), along * 0.02F, Vec{rng.scale(0.2F, 1), 0, 0}},
       rng.in_box(0, 32)},
      rng.sometimes(0.25F, 3, std::min(25.0F, 0.07F * blood))};
  if (rng.happens(0.02F)) scanner.floor = mix(brain.value, blood, rng.between(0.08F, 0.25F));
  const float measured = mix(brain.value, blood, rng.scale(0.72F, 1.25F));
  return {blood, std::max(1.5F * blood, 600.0F), 1900, {vessel::kCtBrain, measured}};
}

Values look_like_mr(Scene& scene, Rng& rng) {
  auto& [cavity, skull, brain, sheets, flow, wall_bumps, core_loss] = scene.anatomy;
  const float contrast = kMrBrain * rng.scale(1.2F, 8);
  const float seen = std::min(contrast, 3.5F * kMrBrain);
  brain.value = kMrBrain;
  brain.coarse = rng.variation(rng.between(0, 14), 3, 15);
  brain.fine = rng.variation(rng.sometimes(0.6F, 0, 9), 1, 3);
  brain.fluid = brain.value * rng.between(0.2F, 0.9F);
  skull.bone = skull.air = rng.between(0, 0.3F) * brain.value;
  skull.marrow = rng.between(0, brain.value + 0.3F * seen);
  skull.trabeculae = rng.variation(rng.between(0, 0.3F) * skull.marrow, 1, 4);
  skull.scalp = brain.value * rng.between(0.5F, 1.2F);
  skull.fat = brain.value + rng.between(0, 0.6F) * seen;
  sheets.value = rng.between(0, brain.value + 0.35F * seen);
  flow = rng.variation(rng.between(0, 0.25F), 2, 15);
  core_loss = rng.sometimes(0.3F, 0, 0.5F);

  Scanner& scanner = scene.scanner;
  scanner.noise = std::min(rng.scale(3, 28), 0.15F * contrast);
  scanner.noise_in_signal = rng.sometimes(0.3F, 0, 0.07F);
  scanner.magnitude = true;
  scanner.bias = rng.variation(rng.between(0, 0.15F), 15, 60);
  // Saved in 8 bits, or in a display window.
  if (rng.happens(0.25F))
    scanner.ceiling = brain.value + std::max(contrast * rng.between(0.2F, 1), 100.0F);
  return {
      brain.value + contrast, 0, brain.value + 0.3F * seen, {0, kMrBrain * rng.scale(0.78F, 1.3F)}};
}

/// Round the sella, bone is patchy shells no brighter than blood, with marrow as dark as brain.
void make_bone_delicate(Scene& scene, float blood, Rng& rng) {
  kernels::Skull& skull = scene.anatomy.skull;
  skull.softness = 0;
  skull.bone = std::max(blood * rng.scale(1, 3.2F), 300.0F);
  skull.cortex = rng.scale(0.25F, 0.8F);
  skull.cortex_variation = rng.variation(rng.between(0.3F, 0.8F), 1.5F, 6);
  skull.marrow = rng.between(-50, 110);
  skull.trabeculae = rng.variation(rng.between(0, 0.2F) * blood, 1, 3);
  if (rng.happens(0.5F)) {
    // The roof of a sinus full of air.
    skull.thickness = skull.base_thickness = rng.scale(0.25F, 1.2F);
    skull.scalp_thickness = 0;
  }
  scene.scanner.noise = std::min(scene.scanner.noise, rng.scale(0.02F, 0.18F) * blood);
  scene.scanner.blur = rng.in_box(0.7F, 1.1F) * rng.between(0.4F, 0.85F);
}

/// As after a threshold, or after the background was subtracted.
void leave_vessels_alone(Scene& scene, Values& values, Rng& rng) {
  Scanner& scanner = scene.scanner;
  const float contrast = values.blood - kMrBrain;
  scanner.noise = std::min(scanner.noise, 0.05F * contrast);
  scanner.floor = kMrBrain + contrast * rng.between(0.02F, 0.2F);
  if (rng.happens(0.55F)) {
    scene.anatomy = {.cavity = scene.anatomy.cavity,
                     .flow = scene.anatomy.flow,
                     .wall_bumps = scene.anatomy.wall_bumps};
    scanner.floor -= kMrBrain;
    scanner.ceiling -= kMrBrain;
    values = {contrast, 0, 0.2F * contrast, {}};
  }
  const float bright = std::min(values.blood * rng.scale(0.45F, 1.1F), scanner.ceiling);
  values.levels = {0, bright / 2.75F};
}

/// Small things that are bright but no vessel: calcified glands in CT, and fat in MR. Those as
/// faint as blood are short and blurred, or nothing would tell them from it.
void add_lumps(Scene& scene, const Values& values, Rng& rng) {
  const float brain = scene.anatomy.brain.value;
  for (bool more = rng.happens(0.45F); more; more = rng.happens(0.6F)) {
    const bool faint = rng.happens(0.6F);
    const float dense = rng.between(values.least_calcium, values.most_calcium);
    const float value = faint ? mix(brain, dense, rng.scale(0.08F, 0.6F)) : dense;
    const float softness = faint ? rng.between(0.5F, 2) : rng.sometimes(0.5F, 0, 1.5F);
    Vec place = scene.size() * rng.in_box(0, 1);
    for (bool grain = true; grain; grain = rng.happens(0.55F)) {
      const float radius = rng.scale(0.4F, 2);
      const Vec end = place + rng.in_ball() * (3 * radius);
      scene.strokes.push_back({.from = place,
                               .to = end,
                               .from_radius = radius,
                               .to_radius = radius * rng.between(0.4F, 1),
                               .value = value * rng.between(0.7F, 1),
                               .flattening = rng.in_ball() * 1.5F,
                               .softness = softness,
                               .kind = kernels::Stroke::Kind::lump});
      place = end + rng.in_ball() * 3;
    }
  }
}

/// What may lie on a wide vessel: an aneurysm, plaques, enhanced tissue.
void add_neighbours(Scene& scene, const Vessel& vessel, bool ct, Site site, const Values& values,
                    Rng& rng) {
  const float radius = vessel.points[0].radius;
  const auto anywhere = [&] { return rng.below(vessel.points.size()); };
  if (radius > 0.8F && radius < 3 && rng.happens(0.04F)) {
    const float sac = rng.between(1, 2.5F);
    scene.strokes.push_back(aneurysm(vessel, anywhere(), sac, rng));
  }
  for (bool more = ct && radius > 1.2F && rng.happens(0.25F); more; more = rng.happens(0.6F)) {
    const float value = rng.between(values.least_calcium, values.most_calcium);
    scene.strokes.push_back(calcium(vessel, anywhere(), value, rng));
  }
  if (site == Site::base && radius > 1.4F && rng.happens(0.35F)) {
    const float value =
        mix(scene.anatomy.brain.value, vessel.points[0].value, rng.between(0.15F, 0.6F));
    scene.strokes.push_back(blush(vessel, anywhere(), value, rng));
  }
}

Scene empty_scene(kernels::Extent extent, Rng& rng) {
  const float in_plane = rng.scale(0.42F, 0.7F);
  const Vec spacing{std::min(in_plane * rng.scale(0.85F, 1.8F), 0.78F), in_plane, in_plane};
  return {.extent = extent,
          .spacing = spacing,
          .edge = 0.7F * in_plane,
          .least_labelled_radius = 0.82F * std::cbrt(spacing.x * spacing.y * spacing.z)};
}

void add_vessels(Scene& scene, bool ct, Site site, const Values& values, Rng& rng) {
  // Most of a head has no vessel, and a plain CT none at all.
  if (rng.happens(site == Site::brain ? 0.08F : 0.2F)) return;
  const bool carotid = site == Site::base && rng.happens(0.35F);
  const bool sinus = ct && site != Site::brain && !carotid && rng.happens(0.4F);
  Flora flora{.blood = values.blood, .faintest = 0.7F, .carotid = carotid, .sinus = sinus};
  if (!ct) {
    // In time of flight slow blood fades, and what is wide and flat is fat.
    flora.faintest = 0.35F;
    flora.widest = scene.anatomy.brain.value == 0 ? 10 : 6;
    flora.flattest = 0.9F;
  }
  for (const Vessel& vessel : grow_trees(scene, flora, rng)) {
    vessel.add_to(scene);
    add_neighbours(scene, vessel, ct, site, values, rng);
  }
}

}  // namespace

RandomPatch random_patch(models::Modality modality, kernels::Extent extent, uint64_t key) {
  Rng rng(key);
  const bool ct = modality == models::Modality::ct;
  Scene scene = empty_scene(extent, rng);
  const Site site = !rng.happens(ct ? 0.76F : 0.3F) ? Site::brain
                    : rng.happens(0.82F)            ? Site::base
                                                    : Site::vault;
  scene.anatomy = random_shapes(scene.size(), site, rng);
  scene.scanner = random_scanner(rng);
  Values values = ct ? look_like_ct(scene, site, rng) : look_like_mr(scene, rng);
  if (!ct && rng.happens(0.3F)) leave_vessels_alone(scene, values, rng);
  add_lumps(scene, values, rng);
  if (ct && site == Site::base && rng.happens(0.5F)) {
    make_bone_delicate(scene, values.blood, rng);
    add_processes(scene, rng);
  }
  if (site == Site::base && rng.happens(scene.anatomy.skull.softness > 0 ? 0.25F : 0.8F))
    add_processes(scene, rng);
  if (ct) add_crests(scene, rng);
  add_vessels(scene, ct, site, values, rng);
  return {scene, values.levels};
}

RandomPatch random_patch_on(const Tensor& image, const Tensor& lumen, models::Modality modality,
                            uint64_t key) {
  Rng rng(key);
  const bool ct = modality == models::Modality::ct;
  Scene scene = empty_scene(kernels::Extent::of(image), rng);
  scene.anatomy.wall_bumps = rng.variation(0.6F, 1.5F, 6);
  scene.scanner = random_scanner(rng);
  const Values values = ct ? look_like_ct(scene, Site::base, rng) : look_like_mr(scene, rng);
  scene.anatomy.skull.bone = ct ? 1000 : kernels::kNever;
  scene.background = {.image = image,
                      .obstacle_depth = obstacle_depth(image, lumen, modality, scene.spacing),
                      .knee = ct ? 60 : 1.15F * kMrBrain,
                      .gain = rng.happens(0.4F) ? 1 : rng.scale(0.7F, 2.3F)};
  // The scan's own labels must stay true, and its own vessels visible.
  Scanner& scanner = scene.scanner;
  scanner.kept_beyond_cavity = kernels::kNever;
  scanner.blanked = {};
  if (!ct) {
    scanner.blur = scanner.blur * 0.6F;
    scanner.noise *= 0.5F;
  }
  const bool meets_bone = std::ranges::max(scene.background.obstacle_depth.span<float>()) > 0;
  if (ct && rng.happens(0.3F)) add_lumps(scene, values, rng);
  add_vessels(scene, ct, meets_bone ? Site::base : Site::brain, values, rng);
  return {scene, values.levels};
}

}  // namespace dtunet::train
