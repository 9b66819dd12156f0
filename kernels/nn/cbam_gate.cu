#include "kernels/nn/attention.hpp"
#include "kernels/nn/gated.cuh"

namespace dtunet::kernels {
namespace {

template <class L>
struct Attended {
  using T = typename L::Element;
  Gated<L> in;
  const Sum<T>* spatial_gate;
  float slope;

  DTUNET_HD Sum<T> here(int64_t n, int64_t voxel) const {
    return spatial_gate[n * in.rows.voxels + voxel];
  }

  /// What x is multiplied by before the activation.
  DTUNET_HD auto boost(int64_t n, int64_t voxel, int64_t channel) const {
    return L::Values::all(1) + in.factor(n, channel) * here(n, voxel);
  }
  DTUNET_HD auto boosted(int64_t n, int64_t voxel, int64_t channel) const {
    return in.value(n, voxel, channel) * boost(n, voxel, channel);
  }
  /// The gradient of that.
  DTUNET_HD auto gradient(const T* dy, int64_t n, int64_t voxel, int64_t channel) const {
    return through_leaky_relu(L::load(dy + in.rows.offset(n, voxel) + channel),
                              boosted(n, voxel, channel), slope);
  }
};

template <class L>
struct CbamGate {
  Attended<L> block;
  const typename L::Element* residual;
  typename L::Element* y;

  DTUNET_HD void operator()(int64_t n, int64_t voxel, int64_t group) const {
    const int64_t at = block.in.rows.offset(n, voxel) + group * L::kCount;
    L::store(y + at, L::load(residual + at) +
                         leaky_relu(block.boosted(n, voxel, group * L::kCount), block.slope));
  }
};

template <class L>
struct ToInputAndSpatialGate {
  Attended<L> block;
  const typename L::Element* dy;
  typename L::Element* dx;
  typename L::Value* d_spatial_gate;

  DTUNET_HD void operator()(int64_t n, int64_t voxel) const {
    const Rows& rows = block.in.rows;
    typename L::Values sum{};
    for (int64_t channel = 0; channel < rows.channels; channel += L::kCount) {
      const auto gradient = block.gradient(dy, n, voxel, channel);
      sum += gradient * block.in.value(n, voxel, channel) * block.in.factor(n, channel);
      L::store(dx + rows.offset(n, voxel) + channel, gradient * block.boost(n, voxel, channel));
    }
    d_spatial_gate[n * rows.voxels + voxel] = sum.total();
  }
};

template <class L>
struct ToChannelGate : Reduction<L, 1> {
  Attended<L> block;
  const typename L::Element* dy;

  DTUNET_HD typename ToChannelGate::Terms operator()(int64_t n, int64_t voxel,
                                                     int64_t channel) const {
    return {block.gradient(dy, n, voxel, channel) * block.in.value(n, voxel, channel) *
            block.here(n, voxel)};
  }
};

/// `other` is the residual or the gradient.
template <class Body>
void with_block(const Tensor& x, const Tensor& gate, const Tensor& spatial_gate,
                const Tensor& other, float slope, Body body) {
  with_gated(x, gate, [&]<class L>(Gated<L> in) {
    expect_tensor("the spatial gate", spatial_gate, with_channels(x, 1), gate.dtype(), x.device());
    expect_tensor("attention's residual or gradient", other, x.shape(), x.dtype(), x.device());
    body(Attended<L>{in, spatial_gate.data<typename L::Value>(), slope});
  });
}

}  // namespace

Tensor cbam_gate(const Tensor& x, const Tensor& gate, const Tensor& spatial_gate,
                 const Tensor& residual, float slope) {
  Tensor y = Tensor::empty(x.shape(), x.dtype(), x.device());
  with_block(x, gate, spatial_gate, residual, slope, [&]<class L>(Attended<L> block) {
    using T = typename L::Element;
    const Rows rows = block.in.rows;
    for_each({"cbam_gate", 3 * x.bytes() + spatial_gate.bytes()}, x.device(),
             {rows.samples, rows.voxels, rows.channels / L::kCount},
             CbamGate<L>{block, residual.data<T>(), y.data<T>()});
  });
  return y;
}

AttentionGradients cbam_gate_backward(const Tensor& dy, const Tensor& x, const Tensor& gate,
                                      const Tensor& spatial_gate, float slope) {
  const Device device = x.device();
  AttentionGradients result{Tensor::empty(x.shape(), x.dtype(), device),
                            {},
                            Tensor::empty(spatial_gate.shape(), gate.dtype(), device)};
  with_block(x, gate, spatial_gate, dy, slope, [&]<class L>(Attended<L> block) {
    using T = typename L::Element;
    const Rows rows = block.in.rows;
    for_each({"cbam_gate_backward/input", 3 * x.bytes() + 2 * spatial_gate.bytes()}, device,
             {rows.samples, rows.voxels},
             ToInputAndSpatialGate<L>{block, dy.data<T>(), result.x.data<T>(),
                                      result.spatial_gate.data<Sum<T>>()});
    result.gate = reduce({"cbam_gate_backward/gate", 2 * x.bytes() + spatial_gate.bytes()}, device,
                         rows, ToChannelGate<L>{{}, block, dy.data<T>()});
  });
  return result;
}

}  // namespace dtunet::kernels
