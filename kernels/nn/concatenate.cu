#include <numeric>

#include "kernels/device/for_each.cuh"
#include "kernels/device/lanes.cuh"
#include "kernels/nn/concatenate.hpp"
#include "kernels/runtime/expect.hpp"

namespace dtunet::kernels {
namespace {

template <class L>
struct Concatenate {
  const typename L::Element* a;
  const typename L::Element* b;
  typename L::Element* y;
  int64_t first;
  int64_t second;

  DTUNET_HD void operator()(int64_t row, int64_t group) const {
    const int64_t channel = group * L::kCount;
    const auto* from =
        channel < first ? a + row * first + channel : b + row * second + (channel - first);
    L::store(y + row * (first + second) + channel, L::load(from));
  }
};

}  // namespace

Tensor concatenate(const Tensor& a, const Tensor& b) {
  const int64_t first = a.size(-1);
  const int64_t second = b.size(-1);
  Shape shape = a.shape();
  shape.back() = second;
  expect_tensor("concatenate's second input", b, shape, a.dtype(), a.device());
  shape.back() += first;
  Tensor y = Tensor::empty(shape, a.dtype(), a.device());
  with_lanes(a.dtype(), std::gcd(first, second), [&]<class L>(L /*lanes*/) {
    using T = typename L::Element;
    for_each({"concatenate", 2 * y.bytes()}, y.device(),
             {y.count() / shape.back(), shape.back() / L::kCount},
             Concatenate<L>{a.data<T>(), b.data<T>(), y.data<T>(), first, second});
  });
  return y;
}

}  // namespace dtunet::kernels
