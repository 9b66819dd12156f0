#include "vessel/preprocess/brain_mask_cranium.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/topology/components.hpp"
#include "kernels/volume/crop.hpp"
#include "kernels/volume/distance.hpp"
#include "kernels/volume/enclosure.hpp"
#include "kernels/volume/maps.hpp"
#include "kernels/volume/neighbourhood.hpp"
#include "kernels/volume/resample.hpp"
#include "tensor/error.hpp"

namespace dtunet::vessel {
namespace {

using namespace kernels;

/// The search runs on voxels of this many millimetres.
constexpr int64_t kVoxel = 2;
constexpr int64_t kVoxelsPerMillilitre = 125;

/// In a thinner slab the parts of the brain need not be joined.
constexpr int64_t kLeastThickness = 30;
/// A ball of this radius passes neither the scalp nor any hole in the skull but the spine's.
constexpr float kBall = 6;
/// What even thin skull averages to at this voxel size.
constexpr float kLeastWall = 200;

Tensor grown(const Tensor& mask, float millimetres) { return dilate(mask, millimetres / kVoxel); }

}  // namespace

Extent millimetre_extent(const io::Grid& grid) {
  std::array<int64_t, 3> size{};
  for (int axis = 0; axis < 3; ++axis) {
    const double length = static_cast<double>(grid.size[axis]) * grid.spacing()[axis];
    if (!(length <= 2500)) {
      fail("the scan is {:.0f} mm long, more than any patient: check the spacing in its header",
           length);
    }
    size[axis] = std::max(std::lround(length), 1L);
  }
  return {size[2], size[1], size[0]};
}

Tensor at_two_millimetres(const Tensor& hu) {
  const auto half = [&](int axis) { return std::max<int64_t>(hu.size(axis) / kVoxel, 1); };
  return resample(hu, {half(0), half(1), half(2)});
}

Tensor find_core(const Tensor& hu) {
  if (std::ranges::min(hu.shape()) < kLeastThickness / kVoxel) return {};
  // A sheet of bone fills a fifth of the 5^3 voxels around it. Vessels do not, so balls ignore
  // them.
  const Tensor sheets = crowded(threshold(hu, kMostBrain + 10), 2, 24);
  const Tensor body = logical_and_not(threshold(hu, kLeastBrain), erode(blank(hu), 1));
  const Tensor deep = erode(logical_and_not(body, sheets), kBall / kVoxel);

  // Neck and shoulders may be larger than the brain, but from there most rays end in fat or air.
  // Four of six leave room for a cut-off vertex or a craniectomy.
  const Tensor walls = logical_and(sheets, threshold(hu, kLeastWall));
  const Tensor walled = logical_and(deep, enclosed(logical_and_not(body, walls), walls, 4));
  const int64_t largest = count_foreground(largest_component(walled, Connectivity::corners));
  if (largest < 8 * kVoxelsPerMillilitre) return {};
  const Components seeds = remove_small_components(walled, largest / 8);

  // Takes back the brain under a gap in the skull, and goes only so far down the spine.
  Tensor core = components_touching(logical_and(deep, grown(seeds.mask, 24)), seeds.mask,
                                    Connectivity::faces);
  const bool mostly_walled = 2 * seeds.voxels >= count_foreground(core);
  return mostly_walled ? core : Tensor();
}

std::optional<Cranium> find_cranium(const Tensor& hu) {
  const Extent whole = Extent::of(hu);
  const Tensor core = find_core(at_two_millimetres(hu));
  if (!core.defined()) return std::nullopt;

  const auto finer = [&](const Tensor& mask) { return threshold(resample(mask, whole), 0.5F); };
  const Tensor surroundings = finer(grown(core, kBall + 25));
  const Box box = bounding_box(surroundings);
  return Cranium{box, crop(finer(core), box), crop(finer(grown(core, kBall + 3)), box),
                 crop(surroundings, box)};
}

Tensor blank(const Tensor& hu) { return in_range(hu, 0, 0); }

}  // namespace dtunet::vessel
