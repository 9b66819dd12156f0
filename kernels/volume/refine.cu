#include <vector>

#include "kernels/device/for_each.cuh"
#include "kernels/runtime/expect.hpp"
#include "kernels/volume/refine.hpp"

namespace dtunet::kernels {
namespace {

struct Refine {
  const float* fine;
  const uint8_t* first;
  const uint8_t* second;
  /// For each fine depth, then height, then width: the coarse one that holds its centre.
  const int32_t* __restrict__ nearest;
  uint8_t* __restrict__ result;
  Extent size, coarse;
  float first_most, second_most;

  DTUNET_HD void operator()(int64_t z, int64_t y, int64_t x) const {
    const int64_t i = size.offset(z, y, x);
    const int64_t cell =
        coarse.offset(nearest[z], nearest[size.d + y], nearest[size.d + size.h + x]);
    result[i] = (first[cell] != 0 && !(fine[i] > first_most)) ||
                (second[cell] != 0 && !(fine[i] > second_most));
  }
};

}  // namespace

Tensor refine(const Tensor& fine, const CappedMask& first, const CappedMask& second) {
  expect_alike(first.mask, second.mask);
  const Extent size = Extent::of(fine);
  std::vector<int32_t> nearest;
  for (int axis = 0; axis < 3; ++axis) {
    for (int64_t at = 0; at < fine.size(axis); ++at) {
      nearest.push_back(
          static_cast<int32_t>((2 * at + 1) * first.mask.size(axis) / (2 * fine.size(axis))));
    }
  }
  const Tensor table = Tensor::from(nearest, {std::ssize(nearest)}, fine.device());
  Tensor result = Tensor::empty(fine.shape(), DType::u8, fine.device());
  for_each({"refine", fine.bytes() + result.bytes()}, fine.device(), {size.d, size.h, size.w},
           Refine{fine.data<float>(), first.mask.data<uint8_t>(), second.mask.data<uint8_t>(),
                  table.data<int32_t>(), result.data<uint8_t>(), size, Extent::of(first.mask),
                  first.most, second.most});
  return result;
}

}  // namespace dtunet::kernels
