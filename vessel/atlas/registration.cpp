#include "vessel/atlas/registration.hpp"

#include "kernels/runtime/expect.hpp"
#include "kernels/topology/components.hpp"
#include "kernels/volume/distance.hpp"
#include "kernels/volume/maps.hpp"
#include "kernels/volume/refine.hpp"
#include "kernels/volume/resample.hpp"
#include "tensor/error.hpp"
#include "vessel/geometry/orientation.hpp"
#include "vessel/preprocess/brain_mask.hpp"
#include "vessel/preprocess/brain_mask_cranium.hpp"
#include "vessel/preprocess/modality.hpp"

namespace dtunet::vessel {
namespace {

using namespace kernels;

constexpr float kCoarseMm = 2;
constexpr float kLeastArtery = 150;

Tensor grown(const Tensor& mask, float mm) { return dilate(mask, mm / kCoarseMm); }
Tensor shrunk(const Tensor& mask, float mm) { return erode(mask, mm / kCoarseMm); }

io::Grid coarse_grid(const io::Grid& grid) {
  std::array<int64_t, 3> size{};
  io::Point factors{};
  for (int axis = 0; axis < 3; ++axis) {
    const auto voxels = static_cast<double>(grid.size[axis]);
    size[axis] = std::max(std::lround(voxels * grid.spacing()[axis] / kCoarseMm), 1L);
    factors[axis] = voxels / static_cast<double>(size[axis]);
  }
  return scaled(grid, factors, size);
}

/// The atlas says where the brain is to a few millimetres, which is more than lies between a
/// vessel and the skull. So the border is the scan's own, as far as the atlas agrees with it.
Tensor mask_within_bone(const Atlas& atlas, const Alignment& alignment, const Tensor& hu,
                        const io::Grid& canonical_grid) {
  const BrainMask own = brain_mask(hu, canonical_grid);
  const io::Grid coarse = coarse_grid(canonical_grid);
  const Warp warp = alignment.warp(coarse.to_world, atlas.brain_grid().to_world);
  const Tensor brain =
      threshold(warped(atlas.brain().to(hu.device()), warp, extent_of(coarse)), 0.5F);

  Tensor allowed = grown(brain, own.found_skull ? 6 : 2);
  if (own.found_skull) {
    const Tensor arteries = resample(threshold(hu, kLeastArtery, own.mask), extent_of(coarse));
    allowed = logical_or(allowed, grown(threshold(arteries, 0), 2));
  }
  const Tensor certain = refine(hu, {shrunk(brain, 12), INFINITY}, {shrunk(brain, 6), kMostBrain});
  return logical_or(certain,
                    logical_and(own.mask, refine(hu, {allowed, INFINITY}, {allowed, INFINITY})));
}

Coordinates coordinates_of(const io::Point& point) {
  return {float(point[0]), float(point[1]), float(point[2])};
}

}  // namespace

Registration::Registration(const Atlas& atlas, const Tensor& scan, const io::Grid& grid,
                           Device device, bool with_mask)
    : grid_(grid), device_(device), territories_(atlas.territories()) {
  expect_tensor("the scan", scan, grid.shape(), DType::f32, scan.device());
  if (looks_like_offset_ct(scan))
    fail("the scan's soft tissue is near 1060, not in Hounsfield units: subtract 1024 from it");
  const Orientation orientation(grid);
  const Tensor hu = orientation.to_canonical(scan.to(device));
  alignment_ = align(atlas, hu, orientation.grid());
  if (with_mask)
    mask_ = orientation.from_canonical(mask_within_bone(atlas, alignment_, hu, orientation.grid()));
  alignment_.field = alignment_.field.to(Device::cpu());
}

io::Point Registration::to_atlas(const io::Point& ras_mm) const {
  const Coordinates at = alignment_.warp({}, {})(coordinates_of(ras_mm));
  return {at[0], at[1], at[2]};
}

std::string Registration::territory_at(const io::Point& ras_mm) const {
  if (!territories_) return {};
  const Coordinates at = coordinates_of(territories_->grid.to_world.inverse()(to_atlas(ras_mm)));
  return territories_->names[Image<uint8_t>(territories_->labels).nearest(at, 0)];
}

Tensor Registration::territories() const {
  if (!territories_) fail("the atlas has no territories.nii.gz; add it as docs/atlas.md describes");
  Alignment there = alignment_;
  there.field = there.field.to(device_);
  return warped_labels(territories_->labels.to(device_),
                       there.warp(grid_.to_world, territories_->grid.to_world), extent_of(grid_));
}

}  // namespace dtunet::vessel
