#include "kernels/device/reduce.cuh"
#include "kernels/nn/attention.hpp"

namespace dtunet::kernels {
namespace {

template <class L>
struct MeanAndMaximum : Reduction<L, 2, 0b10> {
  const typename L::Element* x;
  Rows rows;
  typename L::Value share;

  DTUNET_HD typename MeanAndMaximum::Terms operator()(int64_t n, int64_t voxel,
                                                      int64_t channel) const {
    const auto values = L::load(x + rows.offset(n, voxel) + channel);
    return {values * share, values};
  }
};

/// Counts from the sample's end, so that the first voxel has the highest rank.
template <class L>
DTUNET_HD typename L::Values rank_of(int64_t voxel, Rows rows) {
  return L::Values::all(static_cast<typename L::Value>(rows.voxels - voxel));
}

template <class L>
struct FirstMaximum : Reduction<L, 1, 0b1> {
  const typename L::Element* x;
  const typename L::Value* pooled;
  Rows rows;

  DTUNET_HD typename FirstMaximum::Terms operator()(int64_t n, int64_t voxel,
                                                    int64_t channel) const {
    const auto peak = L::Wide::load(pooled + (2 * n + 1) * rows.channels + channel);
    return {
        where_equal(L::load(x + rows.offset(n, voxel) + channel), peak, rank_of<L>(voxel, rows))};
  }
};

template <class L>
struct SpreadOverSpace {
  const typename L::Value* dy;
  const typename L::Value* winners;
  typename L::Element* dx;
  Rows rows;
  typename L::Value share;

  DTUNET_HD void operator()(int64_t n, int64_t voxel, int64_t group) const {
    const int64_t channel = group * L::kCount;
    const auto of_mean = L::Wide::load(dy + 2 * n * rows.channels + channel);
    const auto of_maximum = L::Wide::load(dy + (2 * n + 1) * rows.channels + channel);
    const auto winner = L::Wide::load(winners + n * rows.channels + channel);
    L::store(dx + rows.offset(n, voxel) + channel,
             of_mean * share + where_equal(winner, rank_of<L>(voxel, rows), of_maximum));
  }
};

}  // namespace

Tensor global_pool(const Tensor& x) {
  const Rows rows = Rows::of(x);
  Tensor pooled;
  with_lanes(x.dtype(), rows.channels, [&]<class L>(L /*lanes*/) {
    pooled = reduce({"global_pool", x.bytes()}, x.device(), rows,
                    MeanAndMaximum<L>{{},
                                      x.data<typename L::Element>(),
                                      rows,
                                      1 / static_cast<typename L::Value>(rows.voxels)});
  });
  return pooled;
}

Tensor global_pool_backward(const Tensor& dy, const Tensor& x, const Tensor& pooled) {
  const Rows rows = Rows::of(x);
  expect_tensor("global_pool's gradient", dy, pooled.shape(), pooled.dtype(), x.device());
  expect_within("the voxels under attention, which are ranked in fp32,",
                static_cast<double>(rows.voxels), 1, 1 << 24);
  Tensor dx = Tensor::empty(x.shape(), x.dtype(), x.device());
  with_lanes(x.dtype(), rows.channels, [&]<class L>(L /*lanes*/) {
    using T = typename L::Element;
    const Tensor winners = reduce({"global_pool_backward/winners", x.bytes()}, x.device(), rows,
                                  FirstMaximum<L>{{}, x.data<T>(), pooled.data<Sum<T>>(), rows});
    for_each({"global_pool_backward", x.bytes()}, x.device(),
             {rows.samples, rows.voxels, rows.channels / L::kCount},
             SpreadOverSpace<L>{dy.data<Sum<T>>(), winners.data<Sum<T>>(), dx.data<T>(), rows,
                                1 / static_cast<Sum<T>>(rows.voxels)});
  });
  return dx;
}

}  // namespace dtunet::kernels
