#pragma once

#include "layers/convolution.hpp"

namespace dtunet::layers {

/// Channel attention and then spatial attention, as DTUNet's published code has them.
class Attention {
 public:
  Attention(Parameters& parameters, const std::string& name, int64_t channels, float slope);

  /// The attended `x` added to each of `residuals`.
  std::vector<Variable> operator()(const Variable& x, std::vector<Variable> residuals);

 private:
  LayerName name_;
  PointwiseConv squeeze_;
  PointwiseConv excite_;
  Convolution spatial_;
  float slope_;
};

}  // namespace dtunet::layers
