#include "kernels/nn/attention.hpp"
#include "kernels/nn/gated.cuh"

namespace dtunet::kernels {
namespace {

template <class L>
struct ChannelPool {
  using Value = typename L::Value;
  Gated<L> in;
  Value* pooled;

  DTUNET_HD void operator()(int64_t n, int64_t voxel) const {
    auto sum = in.value(n, voxel, 0) * in.factor(n, 0);
    auto peak = sum;
    for (int64_t channel = L::kCount; channel < in.rows.channels; channel += L::kCount) {
      const auto values = in.value(n, voxel, channel) * in.factor(n, channel);
      sum += values;
      peak = larger(peak, values);
    }
    Value top = peak[0];
    DTUNET_UNROLL
    for (int i = 1; i < L::kCount; ++i) top = larger(top, peak[i]);
    Value* out = pooled + 2 * (n * in.rows.voxels + voxel);
    out[0] = sum.total() / static_cast<Value>(in.rows.channels);
    out[1] = top;
  }
};

template <class L>
struct FindWinner {
  using Value = typename L::Value;
  Gated<L> in;
  Value* winners;

  DTUNET_HD void operator()(int64_t n, int64_t voxel) const {
    Value top = -INFINITY;
    int64_t winner = 0;
    for (int64_t channel = 0; channel < in.rows.channels; channel += L::kCount) {
      const auto values = in.value(n, voxel, channel) * in.factor(n, channel);
      DTUNET_UNROLL
      for (int i = 0; i < L::kCount; ++i) {
        winner = values[i] > top ? channel + i : winner;
        top = values[i] > top ? values[i] : top;
      }
    }
    winners[n * in.rows.voxels + voxel] = static_cast<Value>(winner);
  }
};

/// The gradient of `x * gate`.
template <class L>
struct ProductGradient {
  using Value = typename L::Value;
  Gated<L> in;
  const Value* dy;
  const Value* winners;
  Value share;

  DTUNET_HD typename L::Values operator()(int64_t n, int64_t voxel, int64_t channel) const {
    using Values = typename L::Values;
    const int64_t at = n * in.rows.voxels + voxel;
    Values lanes{};
    DTUNET_UNROLL
    for (int i = 0; i < L::kCount; ++i) lanes.at[i] = i;
    const Values winner = Values::all(winners[at] - static_cast<Value>(channel));
    return Values::all(dy[2 * at] * share) +
           where_equal(lanes, winner, Values::all(dy[2 * at + 1]));
  }
};

template <class L>
struct ToInput {
  ProductGradient<L> gradient;
  typename L::Element* dx;

  DTUNET_HD void operator()(int64_t n, int64_t voxel, int64_t group) const {
    const int64_t channel = group * L::kCount;
    L::store(dx + gradient.in.rows.offset(n, voxel) + channel,
             gradient(n, voxel, channel) * gradient.in.factor(n, channel));
  }
};

template <class L>
struct ToGate : Reduction<L, 1> {
  ProductGradient<L> gradient;

  DTUNET_HD typename ToGate::Terms operator()(int64_t n, int64_t voxel, int64_t channel) const {
    return {gradient(n, voxel, channel) * gradient.in.value(n, voxel, channel)};
  }
};

}  // namespace

Tensor channel_pool(const Tensor& x, const Tensor& gate) {
  Tensor pooled;
  with_gated(x, gate, [&]<class L>(Gated<L> in) {
    pooled = Tensor::empty(with_channels(x, 2), gate.dtype(), x.device());
    for_each({"channel_pool", x.bytes() + pooled.bytes()}, x.device(),
             {in.rows.samples, in.rows.voxels},
             ChannelPool<L>{in, pooled.data<typename L::Value>()});
  });
  return pooled;
}

AttentionGradients channel_pool_backward(const Tensor& dy, const Tensor& x, const Tensor& gate) {
  const Device device = x.device();
  expect_tensor("channel_pool' gradient", dy, with_channels(x, 2), gate.dtype(), device);
  const Tensor winners = Tensor::empty(with_channels(x, 1), gate.dtype(), device);
  AttentionGradients result{Tensor::empty(x.shape(), x.dtype(), device), {}, {}};
  with_gated(x, gate, [&]<class L>(Gated<L> in) {
    using Value = typename L::Value;
    const Rows rows = in.rows;
    const ProductGradient<L> gradient{in, dy.data<Value>(), winners.data<Value>(),
                                      1 / static_cast<Value>(rows.channels)};
    const int64_t bytes = x.bytes() + winners.bytes();
    for_each({"channel_pool_backward/winners", bytes}, device, {rows.samples, rows.voxels},
             FindWinner<L>{in, winners.data<Value>()});
    for_each({"channel_pool_backward/input", bytes + dy.bytes()}, device,
             {rows.samples, rows.voxels, rows.channels / L::kCount},
             ToInput<L>{gradient, result.x.data<typename L::Element>()});
    result.gate = reduce({"channel_pool_backward/gate", bytes + dy.bytes()}, device, rows,
                         ToGate<L>{{}, gradient});
  });
  return result;
}

}  // namespace dtunet::kernels
