#include "layers/attention.hpp"

#include "autograd/arithmetic.hpp"
#include "autograd/pooling.hpp"

namespace dtunet::layers {

Attention::Attention(Parameters& parameters, const std::string& name, int64_t channels, float slope)
    : name_(name + ".attention"),
      squeeze_(parameters, name + ".ca.sharedMLP.0", channels, channels / 8),
      excite_(parameters, name + ".ca.sharedMLP.2", channels / 8, channels),
      spatial_(parameters, name + ".sa.conv", {.inputs = 2, .outputs = 1, .bias = false}),
      slope_(slope) {}

std::vector<Variable> Attention::operator()(const Variable& x, std::vector<Variable> residuals) {
  const LayerScope scope(name_);
  // One MLP sees the channels' means and their maxima, and its two answers are added.
  const Variable answers = excite_(leaky_relu(squeeze_(global_pool(x)), slope_));
  const Variable gate = sigmoid(sum_to(answers, {x.value().size(0), 1, x.value().size(-1)}));
  const Variable spatial_gate = sigmoid(spatial_({channel_pool(x, gate)}));
  for (Variable& residual : residuals)
    residual = cbam_gate(x, gate, spatial_gate, residual, slope_);
  return residuals;
}

}  // namespace dtunet::layers
