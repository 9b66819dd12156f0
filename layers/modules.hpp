#pragma once

#include <array>
#include <memory>
#include <string>

#include "autograd/norm.hpp"
#include "layers/parameters.hpp"

// PyTorch's modules, with its names and layouts of weights. Activations are [N, D, H, W, C].
namespace dtunet::layers {

using autograd::Size3;

/// The base of a network that is to be trained. Its layers are members that take `*this`.
class Module : public Parameters {
 public:
  explicit Module(uint64_t seed = 0, Device device = Device::cpu())
      : Parameters(seed, DType::f32, device) {
    training = Training{};
  }
};

/// `name.weight`. A new one has He's initialization, which keeps the variance of activations from
/// layer to layer.
Variable take_weight(Parameters& parameters, const std::string& name, const Shape& shape,
                     int64_t fan_in);

struct ConvOptions {
  Size3 kernel{3, 3, 3};
  Size3 stride{1, 1, 1};
  bool bias = true;
};

/// As `autograd::conv3d`.
class Conv3d {
 public:
  Conv3d(Parameters& parameters, const std::string& name, int64_t inputs, int64_t outputs,
         const ConvOptions& options = {});
  Variable operator()(const Variable& x) const { return conv3d(x, weight_, bias_, stride_); }

 private:
  Variable weight_;
  Variable bias_;
  Size3 stride_;
};

/// As `autograd::conv_transpose3d`.
class ConvTranspose3d {
 public:
  ConvTranspose3d(Parameters& parameters, const std::string& name, int64_t inputs, int64_t outputs,
                  const ConvOptions& options = {.stride = {2, 2, 2}});
  Variable operator()(const Variable& x) const {
    return conv_transpose3d(x, weight_, bias_, stride_);
  }

 private:
  Variable weight_;
  Variable bias_;
  Size3 stride_;
};

/// On the last axis.
class Linear {
 public:
  Linear(Parameters& parameters, const std::string& name, int64_t inputs, int64_t outputs);
  Variable operator()(const Variable& x) const;

 private:
  Variable weight_;
  Variable bias_;
};

/// By the batch's statistics after `train()`, and by the running ones after `eval()`.
class BatchNorm3d {
 public:
  BatchNorm3d(Parameters& parameters, const std::string& name, int64_t channels);

  /// A leaky ReLU of that slope follows in the same kernel.
  Variable operator()(const Variable& x, float slope = 1) const;

  kernels::BatchNormState state() const { return norm_.state(); }

 private:
  autograd::BatchNorm norm_;
  std::shared_ptr<const bool> train_mode_;
  kernels::ProcessGroup process_group_;
};

/// With `affine=True`.
class InstanceNorm3d {
 public:
  InstanceNorm3d(Parameters& parameters, const std::string& name, int64_t channels);

  /// A leaky ReLU of that slope follows in the same kernel.
  Variable operator()(const Variable& x, float slope = 1) const;

 private:
  autograd::InstanceNorm norm_;
};

}  // namespace dtunet::layers
