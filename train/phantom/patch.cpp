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
Anatomy random_shapes(Vec size, Site site, Chance& chance) {
  Anatomy anatomy;
  auto& [cavity, skull, brain, sheets, flow, wall_bumps, core_loss] = anatomy;
  const bool in_brain = site == Site::brain;
  const bool base = site == Site::base;
  const float radius = in_brain ? 1000 : chance.scale(base ? 22 : 45, 100);
  const float depth =
      in_brain ? 500 : std::min(chance.between(-0.15F, 0.35F) * size.norm(), radius);
  cavity.radii = {radius, radius, radius};
  cavity.centre = size * 0.5F + chance.direction() * (radius - depth);
  if (!in_brain) {
    const float bump = chance.scale(7, 25);
    cavity.bumps = {chance.field(bump, 2.5F), bump * chance.between(0, base ? 0.45F : 0.06F)};
    cavity.ridges = {chance.field(chance.scale(2.5F, 6), 4),
                     chance.sometimes(0.6F, 0, base ? 1.2F : 0.4F)};
  }
  const bool thin = base && chance.happens(0.5F);
  skull.thickness = skull.base_thickness =
      thin ? chance.scale(0.3F, 2.5F) : chance.scale(2, base ? 25 : 10);
  skull.thickness_variation = {chance.field(chance.scale(3, 16), 5),
                               chance.between(0, base ? 1 : 0.25F)};
  skull.cortex = base ? chance.scale(0.2F, 1.8F) : chance.scale(0.5F, 2.5F);
  skull.cortex_variation = chance.variation(chance.between(0, base ? 0.8F : 0.2F), 2, 10);
  skull.softness = chance.sometimes(base ? 0.25F : 0.4F, 0.3F, 3.5F);
  skull.air_cells = chance.variation(base ? chance.sometimes(0.5F, 0.8F, 4) : 0, 2, 14);
  skull.scalp_thickness = base ? chance.sometimes(0.6F, 0, 50) : chance.between(3, 10);
  skull.fat_lobes = chance.variation(chance.between(0.8F, 8), 2, 20);
  brain.fluid_spaces = {chance.field(chance.scale(2.5F, 14), 3),
                        chance.sometimes(0.7F, 0.6F, 2.5F)};
  wall_bumps = chance.variation(0.6F, 1.5F, 6);
  if (chance.happens(base ? 0.55F : 0.2F)) {
    sheets = {chance.field(chance.scale(10, 40)), chance.variation(chance.between(1, 6), 6, 25),
              chance.scale(0.25F, 2)};
  }
  return anatomy;
}

Scanner random_scanner(Chance& chance) {
  Scanner scanner{.key = chance.bits()};
  const float blur = chance.between(0, 0.85F);
  const float grain = chance.between(0.25F, 0.85F);
  scanner.blur = chance.in_box(0.6F, 1.15F) * blur;
  scanner.noise_blur = chance.in_box(0.8F, 1.15F) * grain;
  if (chance.happens(0.2F)) {
    float Vec::* const axis = chance.happens(0.8F)   ? &Vec::x
                              : chance.happens(0.5F) ? &Vec::y
                                                     : &Vec::z;
    scanner.slices.*axis = chance.scale(0.33F, 0.7F);
    scanner.noise_blur.*axis = 0.32F / scanner.slices.*axis;
  }
  if (chance.happens(0.12F)) scanner.kept_beyond_cavity = chance.between(-2, 3);
  scanner.blanked = chance.variation(chance.sometimes(0.1F, 0.8F, 3), 20, 80);
  return scanner;
}

/// What a modality's look leaves for the strokes.
struct Values {
  float blood;
  float least_calcium;
  float most_calcium;
  vessel::Levels levels;
};

Values look_like_ct(Scene& scene, Site site, Chance& chance) {
  auto& [cavity, skull, brain, sheets, flow, wall_bumps, core_loss] = scene.anatomy;
  const float blood = chance.scale(150, 900);
  brain.value = chance.between(22, 55);
  brain.coarse = chance.variation(chance.between(0, 8), 3, 15);
  brain.fine = chance.variation(chance.sometimes(0.5F, 0, 8), 1, 3);
  brain.fluid = chance.happens(0.85F) ? chance.between(0, 20) : chance.between(50, 85);
  skull.bone = chance.scale(std::max(500.0F, 1.1F * blood), 2200);
  skull.marrow =
      chance.happens(0.45F) ? chance.between(-30, 200) : chance.between(60, 0.7F * skull.bone);
  skull.trabeculae = chance.variation(chance.between(0, 0.6F) * std::abs(skull.marrow), 0.8F, 3);
  skull.scalp = chance.between(30, 80);
  skull.fat = chance.between(-110, -40);
  skull.air = chance.happens(0.9F) ? -1000 : chance.between(0, 50);
  // Away from the base a sheet is nearly always dura, and a bright ribbon a vessel.
  sheets.value = chance.happens(site == Site::base ? 0.65F : 0.12F)
                     ? chance.between(0.3F, 1) * skull.bone
                     : chance.between(60, 130);
  flow = chance.variation(chance.sometimes(0.6F, 0, 0.12F), 5, 20);

  Scanner& scanner = scene.scanner;
  scanner.noise = std::min(chance.scale(6, 80), 0.24F * (blood - brain.value));
  // Streaks are narrow, long, and lie within a few slices.
  const Vec across = chance.direction().across({1, 0, 0}).unit();
  const Vec along{0, across.z, -across.y};
  scanner.streaks = {
      {{across * (1 / chance.scale(0.8F, 4)), along * 0.02F, Vec{chance.scale(0.2F, 1), 0, 0}},
       chance.in_box(0, 32)},
      chance.sometimes(0.25F, 3, std::min(25.0F, 0.07F * blood))};
  if (chance.happens(0.02F)) scanner.floor = mix(brain.value, blood, chance.between(0.08F, 0.25F));
  const float measured = mix(brain.value, blood, chance.scale(0.72F, 1.25F));
  return {blood, std::max(1.5F * blood, 600.0F), 1900, {vessel::kCtBrain, measured}};
}

Values look_like_mr(Scene& scene, Chance& chance) {
  auto& [cavity, skull, brain, sheets, flow, wall_bumps, core_loss] = scene.anatomy;
  const float contrast = kMrBrain * chance.scale(1.2F, 8);
  const float seen = std::min(contrast, 3.5F * kMrBrain);
  brain.value = kMrBrain;
  brain.coarse = chance.variation(chance.between(0, 14), 3, 15);
  brain.fine = chance.variation(chance.sometimes(0.6F, 0, 9), 1, 3);
  brain.fluid = brain.value * chance.between(0.2F, 0.9F);
  skull.bone = skull.air = chance.between(0, 0.3F) * brain.value;
  skull.marrow = chance.between(0, brain.value + 0.3F * seen);
  skull.trabeculae = chance.variation(chance.between(0, 0.3F) * skull.marrow, 1, 4);
  skull.scalp = brain.value * chance.between(0.5F, 1.2F);
  skull.fat = brain.value + chance.between(0, 0.6F) * seen;
  sheets.value = chance.between(0, brain.value + 0.35F * seen);
  flow = chance.variation(chance.between(0, 0.25F), 2, 15);
  core_loss = chance.sometimes(0.3F, 0, 0.5F);

  Scanner& scanner = scene.scanner;
  scanner.noise = std::min(chance.scale(3, 28), 0.15F * contrast);
  scanner.noise_in_signal = chance.sometimes(0.3F, 0, 0.07F);
  scanner.magnitude = true;
  scanner.bias = chance.variation(chance.between(0, 0.15F), 15, 60);
  // Saved in 8 bits, or in a display window.
  if (chance.happens(0.25F))
    scanner.ceiling = brain.value + std::max(contrast * chance.between(0.2F, 1), 100.0F);
  return {brain.value + contrast,
          0,
          brain.value + 0.3F * seen,
          {0, kMrBrain * chance.scale(0.78F, 1.3F)}};
}

/// Round the sella, bone is patchy shells no brighter than blood, with marrow as dark as brain.
void make_bone_delicate(Scene& scene, float blood, Chance& chance) {
  kernels::Skull& skull = scene.anatomy.skull;
  skull.softness = 0;
  skull.bone = std::max(blood * chance.scale(1, 3.2F), 300.0F);
  skull.cortex = chance.scale(0.25F, 0.8F);
  skull.cortex_variation = chance.variation(chance.between(0.3F, 0.8F), 1.5F, 6);
  skull.marrow = chance.between(-50, 110);
  skull.trabeculae = chance.variation(chance.between(0, 0.2F) * blood, 1, 3);
  if (chance.happens(0.5F)) {
    // The roof of a sinus full of air.
    skull.thickness = skull.base_thickness = chance.scale(0.25F, 1.2F);
    skull.scalp_thickness = 0;
  }
  scene.scanner.noise = std::min(scene.scanner.noise, chance.scale(0.02F, 0.18F) * blood);
  scene.scanner.blur = chance.in_box(0.7F, 1.1F) * chance.between(0.4F, 0.85F);
}

/// As after a threshold, or after the background was subtracted.
void leave_vessels_alone(Scene& scene, Values& values, Chance& chance) {
  Scanner& scanner = scene.scanner;
  const float contrast = values.blood - kMrBrain;
  scanner.noise = std::min(scanner.noise, 0.05F * contrast);
  scanner.floor = kMrBrain + contrast * chance.between(0.02F, 0.2F);
  if (chance.happens(0.55F)) {
    scene.anatomy = {.cavity = scene.anatomy.cavity,
                     .flow = scene.anatomy.flow,
                     .wall_bumps = scene.anatomy.wall_bumps};
    scanner.floor -= kMrBrain;
    scanner.ceiling -= kMrBrain;
    values = {contrast, 0, 0.2F * contrast, {}};
  }
  const float bright = std::min(values.blood * chance.scale(0.45F, 1.1F), scanner.ceiling);
  values.levels = {0, bright / 2.75F};
}

/// Small things that are bright but no vessel: calcified glands in CT, and fat in MR. Those as
/// faint as blood are short and blurred, or nothing would tell them from it.
void add_lumps(Scene& scene, const Values& values, Chance& chance) {
  const float brain = scene.anatomy.brain.value;
  for (bool more = chance.happens(0.45F); more; more = chance.happens(0.6F)) {
    const bool faint = chance.happens(0.6F);
    const float dense = chance.between(values.least_calcium, values.most_calcium);
    const float value = faint ? mix(brain, dense, chance.scale(0.08F, 0.6F)) : dense;
    const float softness = faint ? chance.between(0.5F, 2) : chance.sometimes(0.5F, 0, 1.5F);
    Vec place = scene.size() * chance.in_box(0, 1);
    for (bool grain = true; grain; grain = chance.happens(0.55F)) {
      const float radius = chance.scale(0.4F, 2);
      const Vec end = place + chance.in_ball() * (3 * radius);
      scene.strokes.push_back({.from = place,
                               .to = end,
                               .from_radius = radius,
                               .to_radius = radius * chance.between(0.4F, 1),
                               .value = value * chance.between(0.7F, 1),
                               .flattening = chance.in_ball() * 1.5F,
                               .softness = softness,
                               .kind = kernels::Stroke::Kind::lump});
      place = end + chance.in_ball() * 3;
    }
  }
}

/// What may lie on a wide vessel: an aneurysm, plaques, enhanced tissue.
void add_neighbours(Scene& scene, const Vessel& vessel, bool ct, Site site, const Values& values,
                    Chance& chance) {
  const float radius = vessel.points[0].radius;
  const auto anywhere = [&] { return chance.below(vessel.points.size()); };
  if (radius > 0.8F && radius < 3 && chance.happens(0.04F)) {
    const float sac = chance.between(1, 2.5F);
    scene.strokes.push_back(aneurysm(vessel, anywhere(), sac, chance));
  }
  for (bool more = ct && radius > 1.2F && chance.happens(0.25F); more;
       more = chance.happens(0.6F)) {
    const float value = chance.between(values.least_calcium, values.most_calcium);
    scene.strokes.push_back(calcium(vessel, anywhere(), value, chance));
  }
  if (site == Site::base && radius > 1.4F && chance.happens(0.35F)) {
    const float value =
        mix(scene.anatomy.brain.value, vessel.points[0].value, chance.between(0.15F, 0.6F));
    scene.strokes.push_back(blush(vessel, anywhere(), value, chance));
  }
}

Scene empty_scene(kernels::Extent extent, Chance& chance) {
  const float in_plane = chance.scale(0.42F, 0.7F);
  const Vec spacing{std::min(in_plane * chance.scale(0.85F, 1.8F), 0.78F), in_plane, in_plane};
  return {.extent = extent,
          .spacing = spacing,
          .edge = 0.7F * in_plane,
          .least_labelled_radius = 0.82F * std::cbrt(spacing.x * spacing.y * spacing.z)};
}

void add_vessels(Scene& scene, bool ct, Site site, const Values& values, Chance& chance) {
  // Most of a head has no vessel, and a plain CT none at all.
  if (chance.happens(site == Site::brain ? 0.08F : 0.2F)) return;
  const bool carotid = site == Site::base && chance.happens(0.35F);
  const bool sinus = ct && site != Site::brain && !carotid && chance.happens(0.4F);
  Flora flora{.blood = values.blood, .faintest = 0.7F, .carotid = carotid, .sinus = sinus};
  if (!ct) {
    // In time of flight slow blood fades, and what is wide and flat is fat.
    flora.faintest = 0.35F;
    flora.widest = scene.anatomy.brain.value == 0 ? 10 : 6;
    flora.flattest = 0.9F;
  }
  for (const Vessel& vessel : grow_trees(scene, flora, chance)) {
    vessel.add_to(scene);
    add_neighbours(scene, vessel, ct, site, values, chance);
  }
}

}  // namespace

RandomPatch random_patch(models::Modality modality, kernels::Extent extent, uint64_t key) {
  Chance chance(key);
  const bool ct = modality == models::Modality::ct;
  Scene scene = empty_scene(extent, chance);
  const Site site = !chance.happens(ct ? 0.76F : 0.3F) ? Site::brain
                    : chance.happens(0.82F)            ? Site::base
                                                       : Site::vault;
  scene.anatomy = random_shapes(scene.size(), site, chance);
  scene.scanner = random_scanner(chance);
  Values values = ct ? look_like_ct(scene, site, chance) : look_like_mr(scene, chance);
  if (!ct && chance.happens(0.3F)) leave_vessels_alone(scene, values, chance);
  add_lumps(scene, values, chance);
  if (ct && site == Site::base && chance.happens(0.5F)) {
    make_bone_delicate(scene, values.blood, chance);
    add_processes(scene, chance);
  }
  if (site == Site::base && chance.happens(scene.anatomy.skull.softness > 0 ? 0.25F : 0.8F))
    add_processes(scene, chance);
  if (ct) add_crests(scene, chance);
  add_vessels(scene, ct, site, values, chance);
  return {scene, values.levels};
}

RandomPatch random_patch_on(const Tensor& image, const Tensor& lumen, models::Modality modality,
                            uint64_t key) {
  Chance chance(key);
  const bool ct = modality == models::Modality::ct;
  Scene scene = empty_scene(kernels::Extent::of(image), chance);
  scene.anatomy.wall_bumps = chance.variation(0.6F, 1.5F, 6);
  scene.scanner = random_scanner(chance);
  const Values values = ct ? look_like_ct(scene, Site::base, chance) : look_like_mr(scene, chance);
  scene.anatomy.skull.bone = ct ? 1000 : kernels::kNever;
  scene.background = {.image = image,
                      .obstacle_depth = obstacle_depth(image, lumen, modality, scene.spacing),
                      .knee = ct ? 60 : 1.15F * kMrBrain,
                      .gain = chance.happens(0.4F) ? 1 : chance.scale(0.7F, 2.3F)};
  // The scan's own labels must stay true, and its own vessels visible.
  Scanner& scanner = scene.scanner;
  scanner.kept_beyond_cavity = kernels::kNever;
  scanner.blanked = {};
  if (!ct) {
    scanner.blur = scanner.blur * 0.6F;
    scanner.noise *= 0.5F;
  }
  const bool meets_bone = std::ranges::max(scene.background.obstacle_depth.span<float>()) > 0;
  if (ct && chance.happens(0.3F)) add_lumps(scene, values, chance);
  add_vessels(scene, ct, meets_bone ? Site::base : Site::brain, values, chance);
  return {scene, values.levels};
}

}  // namespace dtunet::train
