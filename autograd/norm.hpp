#pragma once

#include "autograd/convolution.hpp"
#include "kernels/nn/batch_norm.hpp"
#include "kernels/runtime/process_group.hpp"

namespace dtunet::autograd {

struct BatchNorm {
  Variable gamma;
  Variable beta;
  Tensor running_mean;
  Tensor running_variance;
  Tensor settled{};

  kernels::BatchNormState state() const {
    return {gamma.value(), beta.value(), running_mean, running_variance, settled};
  }
};

/// Batch norm as in training, then a leaky ReLU. It updates the running statistics.
Variable batch_norm(const Variable& x, const BatchNorm& norm, float slope,
                    const kernels::ProcessGroup& process_group = {});

struct InstanceNorm {
  Variable gamma;
  Variable beta;
};

/// Instance norm, then a leaky ReLU.
Variable instance_norm(const Measured& x, const InstanceNorm& norm, float slope);

/// That, and then a 1x1x1 convolution to one channel, whose weight is [1, channels, 1, 1, 1].
Variable instance_norm_and_project(const Measured& x, const InstanceNorm& norm, float slope,
                                   const Variable& weight, const Variable& bias);

}  // namespace dtunet::autograd
