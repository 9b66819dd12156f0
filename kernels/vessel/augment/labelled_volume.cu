#include "kernels/device/for_each.cuh"
#include "kernels/runtime/expect.hpp"
#include "kernels/vessel/augment/labelled_volume.hpp"
#include "kernels/volume/moments.hpp"

namespace dtunet::kernels {
namespace {

struct PackLabelled {
  const float* image;
  const uint8_t* lumen;
  const uint8_t* centerline;
  const uint8_t* region;
  uint32_t* bits;
  StoredRange range;

  DTUNET_HD void operator()(int64_t i) const {
    const Label label = centerline[i] != 0                    ? Label::centerline
                        : region != nullptr && region[i] == 0 ? Label::unknown
                        : lumen[i] != 0                       ? Label::lumen
                                                              : Label::background;
    bits[i] = LabelledVoxel::of((image[i] - range.offset) / range.scale, label).bits;
  }
};

}  // namespace

StoredRange StoredRange::of(const Tensor& image) {
  const std::vector<float> values = moments(image).to_vector<float>();
  const Moments found{values.data()};
  return {found.least(), found.most() > found.least() ? found.most() - found.least() : 1};
}

Tensor pack_labelled(const Tensor& image, const Tensor& lumen, const Tensor& centerline,
                     const Tensor& region, StoredRange range) {
  expect_alike(image, lumen);
  expect_alike(image, centerline);
  if (region.defined()) expect_alike(image, region);
  Tensor packed = Tensor::empty(image.shape(), DType::i32, image.device());
  for_each({"pack_labelled", 11 * image.count()}, image.device(), {image.count()},
           PackLabelled{image.data<float>(), lumen.data<uint8_t>(), centerline.data<uint8_t>(),
                        region.data<uint8_t>(), static_cast<uint32_t*>(packed.raw()), range});
  return packed;
}

}  // namespace dtunet::kernels
