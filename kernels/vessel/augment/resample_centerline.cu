#include "kernels/device/for_each.cuh"
#include "kernels/topology/thinning.hpp"
#include "kernels/vessel/augment/links.cuh"
#include "kernels/vessel/augment/resample_centerline.hpp"

namespace dtunet::kernels {
namespace {

struct ScaledLine : MaskLine {
  Extent to;

  /// The new voxel that holds the old one's centre.
  DTUNET_HD Voxel moved(Voxel at) const {
    return {static_cast<int>((2 * at.z + 1) * to.d / (2 * extent.d)),
            static_cast<int>((2 * at.y + 1) * to.h / (2 * extent.h)),
            static_cast<int>((2 * at.x + 1) * to.w / (2 * extent.w))};
  }
};

}  // namespace

Tensor resample_centerline(const Tensor& centerline, Extent to) {
  const Extent from = Extent::of(centerline);
  const Tensor drawn = Tensor::zeros(to.shape(), DType::u8, centerline.device());
  for_each(
      {"resample_centerline", centerline.bytes()}, centerline.device(), {from.d, from.h, from.w},
      DrawLinks<ScaledLine>{{{centerline.data<uint8_t>(), from}, to}, drawn.data<uint8_t>(), to});
  return thin(drawn);
}

}  // namespace dtunet::kernels
