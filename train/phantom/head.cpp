#include "train/phantom/head.hpp"

#include <algorithm>

#include "kernels/vessel/phantom/painter.hpp"
#include "tensor/error.hpp"
#include "train/phantom/head_vessels.hpp"
#include "train/phantom/patch.hpp"

namespace dtunet::train {
namespace {

// In millimetres. Vessels grow in steps of one length, so the work follows the field of view.
constexpr float kLeastField = 45;
constexpr float kMostField = 10000;
constexpr float kScalp = 3;
constexpr float kVault = 4;
constexpr float kSkullBase = 12;

struct Look {
  float air, scalp, bone, brain, blood, noise;
};
constexpr Look kHounsfield{-1000, 45, 1200, 35, 350, 12};
constexpr Look kTimeOfFlight{15, 130, 30, 110, 650, 12};

/// A head that leaves room for bone, scalp and a stump of neck.
kernels::Anatomy anatomy_in(Vec field, const Look& look) {
  constexpr float kMargin = kVault + kScalp + 1.5F;
  const Vec centre = field * 0.5F + Vec{0, 0, kSkullBase / 2};
  return {.cavity = {centre, field - centre - Vec{kMargin, kMargin, kMargin}},
          .skull = {.thickness = kVault,
                    .base_thickness = kSkullBase,
                    .bone = look.bone,
                    .scalp_thickness = kScalp,
                    .neck = 0.7F,
                    .scalp = look.scalp,
                    .air = look.air},
          .brain = {.value = look.brain}};
}

Vec vec_of(const auto& three) {
  return {static_cast<float>(three[0]), static_cast<float>(three[1]), static_cast<float>(three[2])};
}

kernels::Extent extent_of(const PhantomOptions& options) {
  const auto [i, j, k] = options.size;
  if (std::min({i, j, k}) < 1 || std::max({i, j, k}) > 1280)
    fail("a phantom has 1 to 1280 voxels a side, not {} x {} x {}", i, j, k);
  return {k, j, i};
}

/// Around the world's origin.
Phantom painted(const kernels::Scene& scene, const io::Point& spacing) {
  io::Grid grid{{scene.extent.w, scene.extent.h, scene.extent.d}, io::Affine::scaling(spacing)};
  for (int axis = 0; axis < 3; ++axis)
    grid.to_world.rows[axis][3] = static_cast<double>(1 - grid.size[axis]) * spacing[axis] / 2;
  const auto mask = [&] { return Tensor::empty(grid.shape(), DType::u8); };
  Phantom phantom{{}, mask(), mask(), mask(), grid};
  phantom.image = kernels::Painter(Device::cpu(), 1)(
      scene, {phantom.lumen, phantom.centerline, phantom.cavity});
  return phantom;
}

}  // namespace

Phantom make_head_phantom(const PhantomOptions& options) {
  const Vec spacing = vec_of(options.spacing);
  const Vec field = (vec_of(options.size) - Vec{1, 1, 1}) * spacing;
  const auto suits_a_head = [](float mm) { return mm >= kLeastField && mm <= kMostField; };
  if (!(std::ranges::min(options.spacing) > 0) ||
      !std::ranges::all_of(std::array{field.x, field.y, field.z}, suits_a_head)) {
    fail(
        "a phantom of {:.4g} x {:.4g} x {:.4g} mm does not suit a head: give it {} to {} mm a side",
        field.x, field.y, field.z, kLeastField, kMostField);
  }
  const bool ct = options.modality == models::Modality::ct;
  const Look& look = ct ? kHounsfield : kTimeOfFlight;
  Rng rng(options.seed);
  kernels::Scene scene{.extent = extent_of(options),
                       .spacing = spacing,
                       .edge = std::max(0.9F, 0.7F * std::cbrt(spacing.x * spacing.y * spacing.z)),
                       .anatomy = anatomy_in(field, look),
                       .scanner = {.noise = look.noise, .magnitude = !ct, .key = rng.bits()}};
  for (const Vessel& vessel : grow_head_vessels(scene.anatomy.cavity, 0.7F, look.blood, rng))
    vessel.add_to(scene);

  return painted(scene, options.spacing);
}

Phantom make_random_phantom(const PhantomOptions& options) {
  const kernels::Scene scene =
      random_patch(options.modality, extent_of(options), options.seed).scene;
  return painted(scene, {scene.spacing.x, scene.spacing.y, scene.spacing.z});
}

}  // namespace dtunet::train
