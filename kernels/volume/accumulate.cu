#include "kernels/device/for_each.cuh"
#include "kernels/runtime/expect.hpp"
#include "kernels/volume/accumulate.hpp"

namespace dtunet::kernels {
namespace {

struct Accumulate {
  float* corner;
  const float* part;
  Extent whole;
  Extent size;
  float weight;

  DTUNET_HD void operator()(int64_t z, int64_t y, int64_t x) const {
    corner[whole.offset(z, y, x)] += weight * part[size.offset(z, y, x)];
  }
};

}  // namespace

void accumulate(const Tensor& sum, const Tensor& part, const Box& box, float weight) {
  const Extent whole = Extent::of(sum);
  const Extent size = box.extent;
  expect_tensor("part", part, size.shape(), DType::f32, sum.device());
  for_each({"accumulate", 3 * part.bytes()}, sum.device(), {size.d, size.h, size.w},
           Accumulate{sum.data<float>() + whole.offset(box.z, box.y, box.x), part.data<float>(),
                      whole, size, weight});
}

}  // namespace dtunet::kernels
