#include "kernels/device/reduce.cuh"
#include "kernels/nn/probabilities.hpp"
#include "kernels/runtime/capture.hpp"

namespace dtunet::kernels {
namespace {

/// The greatest of x and of -x.
template <class L>
struct Extremes : Reduction<L, 2, 0b11> {
  const typename L::Element* x;

  DTUNET_HD typename Extremes::Terms operator()(int64_t /*n*/, int64_t row,
                                                int64_t /*channel*/) const {
    const auto values = L::load(x + row * L::kCount);
    return {values, values * -1};
  }
};

}  // namespace

void expect_probabilities(std::string_view argument, const Tensor& tensor) {
  if (is_capturing() || tensor.count() == 0) return;
  with_lanes(tensor.dtype(), tensor.count(), [&]<class L>(L /*lanes*/) {
    const Tensor extremes = reduce({"extremes", tensor.bytes()}, tensor.device(),
                                   {1, tensor.count() / L::kCount, L::kCount},
                                   Extremes<L>{{}, tensor.data<typename L::Element>()});
    const auto found = extremes.to_vector<typename L::Value>();
    for (int i = 0; i < 2 * L::kCount; ++i) {
      const auto value = i < L::kCount ? found[i] : -found[i];
      if (!(value >= 0 && value <= 1)) {
        fail("{} must be from 0 to 1, but holds {}; apply a sigmoid to logits first", argument,
             value);
      }
    }
  });
}

}  // namespace dtunet::kernels
