#include <cstdlib>

#include "kernels/device/for_each.cuh"
#include "kernels/runtime/expect.hpp"
#include "kernels/vessel/augment/tube.hpp"

namespace dtunet::kernels {
namespace {

/// `framed` points at the first voxel inside the frame.
struct WidenToTube {
  const uint8_t* __restrict__ framed;
  const uint8_t* __restrict__ lumen;
  uint8_t* __restrict__ tube;
  Extent outer, inner;

  DTUNET_HD void operator()(int64_t n, int64_t z, int64_t y, int64_t x) const {
    const int64_t at = inner.offset(n, z, y, x);
    tube[at] = lumen[at] != 0 && line_near(framed + outer.offset(n, z, y, x));
  }

  DTUNET_HD bool line_near(const uint8_t* centre) const {
    uint8_t found = 0;
    for (int dz = -kTubeRadius; dz <= kTubeRadius; ++dz) {
      for (int dy = -kTubeRadius; dy <= kTubeRadius; ++dy) {
        const int left = kTubeRadius - abs(dz) - abs(dy);
        for (int dx = -left; dx <= left; ++dx) found |= centre[outer.offset(dz, dy, dx)];
      }
    }
    return found != 0;
  }
};

}  // namespace

void widen_to_tube(const CenterlineCanvas& canvas, const Tensor& lumen, const Tensor& tube) {
  const int64_t margin = canvas.margin();
  expect_within("the frame around a tube", static_cast<double>(margin), kTubeRadius, INFINITY);
  canvas.expect_fit(lumen);
  canvas.expect_fit(tube);
  const Extent outer = Extent::of(canvas.framed());
  const Extent inner = Extent::of(lumen);
  for_each({"widen_to_tube", 3 * tube.bytes()}, tube.device(),
           {tube.size(0), inner.d, inner.h, inner.w},
           WidenToTube{canvas.framed().data<uint8_t>() + outer.offset(margin, margin, margin),
                       lumen.data<uint8_t>(), tube.data<uint8_t>(), outer, inner});
}

}  // namespace dtunet::kernels
