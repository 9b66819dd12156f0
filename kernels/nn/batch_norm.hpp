#pragma once

#include "tensor/tensor.hpp"

namespace dtunet::kernels {

/// One value a channel each, in the type that the activations' sums are kept in.
struct BatchNormState {
  static constexpr double kEpsilon = 1e-5;

  Tensor gamma;
  Tensor beta;
  Tensor mean;
  Tensor variance;
  /// In training, one f32 or absent: while it is not 0, `mean` and `variance` are used and stay.
  Tensor settled{};

  /// Fails unless it fits `channels` of activations like `x`.
  void expect_fit(const Tensor& x, int64_t channels) const;
};

/// `(x - mean) / sqrt(variance + 1e-5) * gamma + beta` on channels-last activations. It is the
/// unfused reference of `fold_batch_norm`.
Tensor batch_norm(const Tensor& x, const BatchNormState& norm);

struct WeightAndBias {
  Tensor weight;
  Tensor bias;
};

/// The convolution that equals this one followed by `batch_norm`. The weight's `output_axis`
/// counts the output channels.
WeightAndBias fold_batch_norm(const WeightAndBias& convolution, int output_axis,
                              const BatchNormState& norm);

}  // namespace dtunet::kernels
