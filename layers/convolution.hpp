#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "autograd/norm.hpp"
#include "kernels/conv/convolution.hpp"
#include "kernels/runtime/layer_name.hpp"
#include "layers/modules.hpp"

namespace dtunet::layers {

using kernels::ConvMode;
using kernels::LayerName;
using kernels::LayerScope;

struct ConvolutionOptions {
  int64_t inputs;
  int64_t outputs;
  ConvMode mode = ConvMode::stride1;
  bool bias = true;

  /// The batch norm and leaky ReLU that follow.
  struct Norm {
    std::string name;
    float slope;
  };
  std::optional<Norm> norm = std::nullopt;
  /// Only another convolution reads the output, so inference may add channels of zeros.
  bool may_pad = false;
};

/// A 3x3x3 convolution, then optionally batch norm and a leaky ReLU. For inference the three run as
/// one kernel, with the norm folded into the weights.
class Convolution {
 public:
  Convolution(Parameters& parameters, const std::string& name, const ConvolutionOptions& options);

  /// Two inputs are convolved as if their channels were concatenated.
  Variable operator()(const std::vector<Variable>& inputs);

  /// For a layer without batch norm, ahead of an instance norm.
  autograd::Measured measure(const std::vector<Variable>& inputs);

 private:
  Variable run_unfused(const std::vector<Variable>& inputs);

  /// Packs the weights at the first call with these sizes.
  const kernels::Convolution& folded_for(const std::vector<Variable>& inputs);

  LayerName name_;
  bool fused_;
  int64_t outputs_;
  bool may_pad_;
  ConvMode mode_;
  float slope_;
  bool trainable_;  // else its weights never change, and are packed once
  Variable weight_;
  Variable bias_;
  std::optional<BatchNorm3d> norm_;
  std::vector<std::unique_ptr<kernels::Convolution>> folded_;
};

/// A 1x1x1 convolution without bias, on the last axis of any shape.
class PointwiseConv {
 public:
  PointwiseConv(Parameters& parameters, const std::string& name, int64_t inputs, int64_t outputs);
  Variable operator()(const Variable& x) const;

 private:
  LayerName name_;
  Variable weight_;
};

}  // namespace dtunet::layers
