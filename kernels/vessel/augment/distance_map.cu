// A squared distance is a sum over the axes, so it takes one pass an axis. Each pass uses up the
// frame along its axis and never tests for a border.

#include <cmath>

#include "kernels/device/for_each.cuh"
#include "kernels/runtime/expect.hpp"
#include "kernels/vessel/augment/distance_map.hpp"

namespace dtunet::kernels {
namespace {

constexpr uint8_t kFar = 200;
constexpr float kLinearRadius = 5;
constexpr float kGaussianSigma = 1.5;

template <bool FromMask>
struct NearestAlong {
  const uint8_t* __restrict__ before;
  uint8_t* __restrict__ after;
  Extent from, to;
  int64_t stride;

  DTUNET_HD void operator()(int64_t n, int64_t z, int64_t y, int64_t x) const {
    const uint8_t* centre = before + from.offset(n, z, y, x) + kDistanceMapReach * stride;
    uint8_t least = kFar;
    DTUNET_UNROLL
    for (int step = -kDistanceMapReach; step <= kDistanceMapReach; ++step) {
      uint8_t squared = centre[step * stride];
      if constexpr (FromMask) squared = (squared - 1) & kFar;  // 1 to 0, and 0 to far
      least = std::min(least, static_cast<uint8_t>(squared + step * step));
    }
    after[to.offset(n, z, y, x)] = least;
  }
};

template <bool FromMask>
Tensor nearest_along(int axis, const Tensor& before) {
  Shape shape = before.shape();
  shape[axis] -= 2 * kDistanceMapReach;
  Tensor after = Tensor::empty(shape, DType::u8, before.device());
  const Extent to = Extent::of(after);
  for_each({"nearest_along", before.bytes() + after.bytes()}, before.device(),
           {shape[0], to.d, to.h, to.w},
           NearestAlong<FromMask>{before.data<uint8_t>(), after.data<uint8_t>(), Extent::of(before),
                                  to, element_count({shape.begin() + axis + 1, shape.end()})});
  return after;
}

struct Fall {
  const uint8_t* squared;
  float* map;
  Falloff falloff;

  DTUNET_HD void operator()(int64_t i) const {
    const auto d2 = static_cast<float>(squared[i]);
    map[i] = squared[i] == kFar           ? 0
             : falloff == Falloff::linear ? std::max(1 - std::sqrt(d2) / kLinearRadius, 0.0F)
                                          : std::exp(-d2 / (2 * kGaussianSigma * kGaussianSigma));
  }
};

}  // namespace

void distance_map(const Tensor& framed, Falloff falloff, const Tensor& map) {
  const Tensor squared =
      nearest_along<false>(3, nearest_along<false>(2, nearest_along<true>(1, framed)));
  expect_alike(map, squared);
  for_each({"distance_map", 5 * map.count()}, map.device(), {map.count()},
           Fall{squared.data<uint8_t>(), map.data<float>(), falloff});
}

}  // namespace dtunet::kernels
