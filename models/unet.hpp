#pragma once

#include <string>
#include <vector>

#include "layers/convolution.hpp"

namespace dtunet::models {

using layers::Variable;

/// The U-Net of Rougé, Passat and Merveille: four levels, with instance norm, strided convolutions
/// on the way down and transposed ones on the way up.
class UNet {
 public:
  /// Every tensor's name starts with `prefix`.
  UNet(layers::Parameters& parameters, const std::string& prefix, int64_t inputs, int64_t width);

  /// `inputs` tensors [N, D, H, W, 1] (one, or two as if concatenated) to logits [N, D, H, W, 1].
  /// The sizes must be multiples of 8.
  Variable operator()(std::vector<Variable> inputs);

 private:
  /// Convolution, instance norm and leaky ReLU.
  struct Unit {
    Unit(layers::Parameters& parameters, const std::string& name, int64_t inputs, int64_t outputs,
         layers::ConvMode mode = layers::ConvMode::stride1);
    Variable operator()(std::vector<Variable> inputs);

    layers::Convolution convolution;
    autograd::InstanceNorm norm;
    layers::LayerName norm_name;
  };

  struct Down {
    Unit first;
    Unit second;
  };

  struct Up {
    layers::Convolution grow;
    Unit first;
    Unit second;
  };

  std::vector<Down> encoder_;  // fine to coarse
  std::vector<Up> decoder_;    // coarse to fine
  layers::LayerName head_name_;
  Variable head_weight_;
  Variable head_bias_;
};

}  // namespace dtunet::models
