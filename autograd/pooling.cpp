#include "autograd/pooling.hpp"

#include "autograd/arithmetic.hpp"
#include "autograd/shapes.hpp"
#include "kernels/nn/attention.hpp"
#include "kernels/nn/elementwise.hpp"
#include "kernels/nn/pool.hpp"
#include "kernels/runtime/switches.hpp"

namespace dtunet::autograd {
namespace {

/// `x * gate` in plain ops, for activations and their channel gate [N, 1, C].
Variable gated(const Variable& x, const Variable& gate) {
  const Tensor& like = x.value();
  return x * convert(reshape(gate, {like.size(0), 1, 1, 1, like.size(-1)}), like.dtype());
}

Variable gate_and_pool(const Variable& x, const Variable& gate) {
  return record("channel_pool", kernels::channel_pool(x.value(), gate.value()), {x, gate},
                [input = x.value(), factors = gate.value()](const Tensor& dy, Inputs& to) {
                  const kernels::AttentionGradients of =
                      kernels::channel_pool_backward(dy, input, factors);
                  to.add(0, of.x);
                  to.add(1, of.gate);
                });
}

}  // namespace

Variable max_pool(const Variable& x) {
  return record("max_pool", kernels::max_pool(x.value()), {x},
                [input = x.value()](const Tensor& dy, Inputs& to) {
                  to.add(0, kernels::max_pool_backward(dy, input));
                });
}

Variable global_pool(const Variable& x) {
  const Tensor pooled = kernels::global_pool(x.value());
  return record("global_pool", pooled, {x},
                [input = x.value(), pooled](const Tensor& dy, Inputs& to) {
                  to.add(0, kernels::global_pool_backward(dy, input, pooled));
                });
}

Variable channel_pool(const Variable& x, const Variable& gate) {
  if (kernels::switches().fusion) return gate_and_pool(x, gate);
  return gate_and_pool(gated(x, gate), kernels::affine(gate.value(), 0, 1));
}

Variable cbam_gate(const Variable& x, const Variable& gate, const Variable& spatial_gate,
                   const Variable& residual, float slope) {
  if (!kernels::switches().fusion)
    return leaky_relu(x + gated(x, gate) * convert(spatial_gate, x.value().dtype()), slope) +
           residual;
  return record(
      "cbam_gate",
      kernels::cbam_gate(x.value(), gate.value(), spatial_gate.value(), residual.value(), slope),
      {x, gate, spatial_gate, residual},
      [input = x.value(), factors = gate.value(), spatial = spatial_gate.value(), slope](
          const Tensor& dy, Inputs& to) {
        const kernels::AttentionGradients of =
            kernels::cbam_gate_backward(dy, input, factors, spatial, slope);
        to.add(0, of.x);
        to.add(1, of.gate);
        to.add(2, of.spatial_gate);
        to.add(3, dy);
      });
}

}  // namespace dtunet::autograd
