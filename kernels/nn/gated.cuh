#pragma once

#include "kernels/device/reduce.cuh"

namespace dtunet::kernels {

/// Activations and their channel gate, as attention's kernels read them.
template <class L>
struct Gated {
  const typename L::Element* x;
  const typename L::Value* gate;
  Rows rows;

  DTUNET_HD auto value(int64_t n, int64_t voxel, int64_t channel) const {
    return L::load(x + rows.offset(n, voxel) + channel);
  }
  DTUNET_HD auto factor(int64_t n, int64_t channel) const {
    return L::Wide::load(gate + n * rows.channels + channel);
  }
};

/// Calls `body(Gated<L>{...})` with the lanes that fit `x`.
template <class Body>
void with_gated(const Tensor& x, const Tensor& gate, Body body) {
  const Rows rows = Rows::of(x);
  expect_tensor("the channel gate", gate, {rows.samples, 1, rows.channels}, sum_dtype(x.dtype()),
                x.device());
  with_lanes(x.dtype(), rows.channels, [&]<class L>(L /*lanes*/) {
    body(Gated<L>{x.data<typename L::Element>(), gate.data<typename L::Value>(), rows});
  });
}

inline Shape with_channels(const Tensor& x, int64_t channels) {
  Shape shape = x.shape();
  shape.back() = channels;
  return shape;
}

}  // namespace dtunet::kernels
