#include "train/phantom/obstacles.hpp"

#include "kernels/volume/distance.hpp"
#include "kernels/volume/filters.hpp"
#include "kernels/volume/maps.hpp"
#include "kernels/volume/resample.hpp"
#include "train/phantom/patch.hpp"

namespace dtunet::train {

using namespace kernels;

Tensor obstacle_depth(const Tensor& image, const Tensor& lumen, models::Modality modality,
                      Vec spacing) {
  constexpr float kVoxel = 1.25F;
  constexpr int kReach = 6;
  const Extent fine = Extent::of(image);
  const auto voxels = [](int64_t count, float mm) {
    return static_cast<int64_t>(std::ceil(static_cast<float>(count) * mm / kVoxel));
  };
  const Extent coarse{voxels(fine.d, spacing.z), voxels(fine.h, spacing.y),
                      voxels(fine.w, spacing.x)};
  const Tensor values = resample(image, coarse);
  Tensor free = in_range(values, -200, 230);
  if (modality == models::Modality::mr) {
    const Tensor known = threshold(resample(lumen, coarse), 0);
    free = logical_and(logical_or(in_range(values, 0.4F * kMrBrain, 1.4F * kMrBrain), known),
                       dilate(known, 7));
  }

  // A voxel's depth is the number of erosions and dilations of the free space that lack it.
  std::vector<float> depths(coarse.voxels(), kVoxel * (kReach + 0.5F));
  for (int radius = -kReach; radius <= kReach; ++radius) {
    const auto size = static_cast<float>(std::abs(radius));
    const Tensor part = radius == 0 ? free : radius < 0 ? erode(free, size) : dilate(free, size);
    for (size_t at = 0; const uint8_t inside : part.span<uint8_t>())
      depths[at++] -= inside != 0 ? kVoxel : 0;
  }
  return blurred(Tensor::from(depths, coarse.shape()), {0.6F, 0.6F, 0.6F});
}

}  // namespace dtunet::train
