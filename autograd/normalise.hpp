#pragma once

#include "autograd/convolution.hpp"
#include "kernels/nn/batch_norm.hpp"
#include "kernels/peers.hpp"

namespace dtunet::autograd {

struct BatchNorm {
  Variable gain;
  Variable shift;
  Tensor running_mean;
  Tensor running_variance;
  Tensor settled{};

  kernels::BatchNormState state() const {
    return {gain.value(), shift.value(), running_mean, running_variance, settled};
  }
};

/// Batch norm as in training, then a leaky ReLU. It updates the running statistics.
Variable normalise_batch(const Variable& x, const BatchNorm& norm, float slope,
                         const kernels::Peers& peers = {});

struct InstanceNorm {
  Variable gain;
  Variable shift;
};

/// Instance norm, then a leaky ReLU.
Variable normalise_instances(const Measured& x, const InstanceNorm& norm, float slope);

/// That, and then a 1x1x1 convolution to one channel, whose weight is [1, channels, 1, 1, 1].
Variable normalise_and_project(const Measured& x, const InstanceNorm& norm, float slope,
                               const Variable& weight, const Variable& bias);

}  // namespace dtunet::autograd
