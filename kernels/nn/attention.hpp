#pragma once

#include "tensor/tensor.hpp"

// The pieces of channel and spatial attention. `x` is [N, D, H, W, C]; everything derived from it
// is small and stays in the type of its sums. With the channel gate g, [N, 1, C], and the spatial
// gate s, [N, D, H, W, 1], the block gives
//
//   c = x * g,   leaky_relu(x + c * s),
//
// and c is never stored: each piece that needs it multiplies again. A maximum's gradient goes to
// the first of equal values.
namespace dtunet::kernels {

struct AttentionGradients {
  Tensor x;
  Tensor gate;
  Tensor spatial_gate;
};

/// [N, 2, C]: each channel's mean over a sample, then its maximum.
Tensor global_pool(const Tensor& x);
Tensor global_pool_backward(const Tensor& dy, const Tensor& x, const Tensor& pooled);

/// [N, D, H, W, 2]: the mean and the maximum over the channels of `x * gate`.
Tensor channel_pool(const Tensor& x, const Tensor& gate);
AttentionGradients channel_pool_backward(const Tensor& dy, const Tensor& x, const Tensor& gate);

/// The block's result plus `residual`, which is shaped like x.
Tensor cbam_gate(const Tensor& x, const Tensor& gate, const Tensor& spatial_gate,
                 const Tensor& residual, float slope);
AttentionGradients cbam_gate_backward(const Tensor& dy, const Tensor& x, const Tensor& gate,
                                      const Tensor& spatial_gate, float slope);

}  // namespace dtunet::kernels
