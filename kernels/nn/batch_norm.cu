#include <cmath>

#include "kernels/device/for_each.cuh"
#include "kernels/device/lanes.cuh"
#include "kernels/nn/batch_norm.hpp"
#include "kernels/runtime/expect.hpp"

namespace dtunet::kernels {
namespace {

/// On a tensor seen as [outer, channels, inner]. Without `shifted` it only scales.
template <class T>
struct Normalize {
  using Value = Sum<T>;
  const T* x;
  T* y;
  const Value* gamma;
  const Value* beta;
  const Value* mean;
  const Value* variance;
  int64_t channels;
  int64_t inner;
  bool shifted;

  /// Where `inner` is 1, so that the channels run fastest.
  DTUNET_HD void operator()(int64_t outer, int64_t c) const { (*this)(outer, c, 0); }

  DTUNET_HD void operator()(int64_t outer, int64_t c, int64_t i) const {
    const int64_t at = (outer * channels + c) * inner + i;
    const Value scale =
        gamma[c] / std::sqrt(variance[c] + static_cast<Value>(BatchNormState::kEpsilon));
    y[at] = T(shifted ? (x[at] - mean[c]) * scale + beta[c] : x[at] * scale);
  }
};

Tensor normalize(const Tensor& x, int axis, const BatchNormState& norm, bool shifted) {
  const int64_t channels = x.size(axis);
  norm.expect_fit(x, channels);
  const int64_t inner = element_count({x.shape().begin() + axis + 1, x.shape().end()});
  Tensor y = Tensor::empty(x.shape(), x.dtype(), x.device());
  with_element(x.dtype(), [&]<class T>(T /*element*/) {
    using Value = Sum<T>;
    const Normalize<T> kernel{x.data<T>(),
                              y.data<T>(),
                              norm.gamma.data<Value>(),
                              norm.beta.data<Value>(),
                              norm.mean.data<Value>(),
                              norm.variance.data<Value>(),
                              channels,
                              inner,
                              shifted};
    const KernelInfo info{"batch_norm", 2 * x.bytes()};
    const int64_t outer = x.count() / channels / inner;
    inner == 1 ? for_each(info, x.device(), {outer, channels}, kernel)
               : for_each(info, x.device(), {outer, channels, inner}, kernel);
  });
  return y;
}

}  // namespace

void BatchNormState::expect_fit(const Tensor& x, int64_t channels) const {
  for (const Tensor& part : {gamma, beta, mean, variance}) {
    expect_tensor("batch norm's state", part, {channels}, sum_dtype(x.dtype()), x.device());
  }
}

Tensor batch_norm(const Tensor& x, const BatchNormState& norm) {
  return normalize(x, x.rank() - 1, norm, true);
}

WeightAndBias fold_batch_norm(const WeightAndBias& convolution, int output_axis,
                              const BatchNormState& norm) {
  return {normalize(convolution.weight, output_axis, norm, false),
          batch_norm(convolution.bias, norm)};
}

}  // namespace dtunet::kernels
