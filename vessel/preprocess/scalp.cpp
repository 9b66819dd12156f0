#include "vessel/preprocess/scalp.hpp"

#include <algorithm>

#include "kernels/topology/components.hpp"
#include "kernels/volume/crop.hpp"
#include "kernels/volume/distance.hpp"
#include "kernels/volume/maps.hpp"
#include "kernels/volume/resample.hpp"
#include "vessel/geometry/coarse.hpp"

namespace dtunet::vessel {

using namespace kernels;

std::optional<InnerHead> find_inner_head(const Tensor& scan, const io::Grid& canonical_grid,
                                         const Levels& levels) {
  constexpr float kVoxelMm = 2;
  constexpr int64_t kLeastBrainVoxels = 150 * 125L;  // 150 mL
  constexpr float kGap = 12 / kVoxelMm;              // closes the skull and the air in it
  if (std::ranges::max(canonical_grid.spacing()) > kVoxelMm) return std::nullopt;
  const Extent size = extent_at(canonical_grid, kVoxelMm);
  const Tensor coarse = resample(scan, size);
  const Tensor tissue = threshold(coarse, levels.at(0.5));

  // A ball of 6 mm radius rolls through the brain, but not through the scalp.
  const Tensor core = erode(tissue, 6 / kVoxelMm);
  const int64_t thin = count_foreground(logical_and_not(tissue, dilate(core, 9 / kVoxelMm)));
  if (count_foreground(core) < kLeastBrainVoxels || 16 * thin < count_foreground(tissue))
    return std::nullopt;

  // The field may end just beyond the skin, so air is added where it does not cut the brain,
  // and not below the neck.
  constexpr int64_t kAir = 8;
  const Box brain = bounding_box(core);
  const auto air = [&](bool clear) { return clear ? kAir : 0; };
  const Box field{0, air(brain.y > 0), air(brain.x > 0), size};
  const Tensor framed = uncrop(tissue, field,
                               {field.z + size.d + air(brain.z + brain.extent.d < size.d),
                                field.y + size.h + air(brain.y + brain.extent.h < size.h),
                                field.x + size.w + air(brain.x + brain.extent.w < size.w)});
  const Tensor closed = fill_cavities(dilate(framed, kGap));
  const auto below_skin = [&](float mm) {
    return crop(erode(closed, kGap + mm / kVoxelMm), field);
  };

  // The fat of the orbits and the face lies deep too, but beside the carotids and outside the
  // brain.
  const Tensor middle = largest_component(
      erode(in_range(coarse, levels.at(0.6), levels.at(1.7)), 6 / kVoxelMm), Connectivity::faces);
  const Extent wide = brain.extent;
  const Box column{
      0, brain.y + wide.h / 4, brain.x + wide.w / 5, {size.d, wide.h / 2, wide.w * 3 / 5}};
  const Tensor deep = below_skin(15);
  return InnerHead{logical_or(logical_and(deep, dilate(middle, 8 / kVoxelMm)),
                              uncrop(crop(deep, column), column, size)),
                   below_skin(6)};
}

}  // namespace dtunet::vessel
