#pragma once

#include "kernels/nn/batch_norm.hpp"
#include "kernels/peers.hpp"

// Norms on the activations' own statistics, fused with a leaky ReLU. Instance norm has statistics
// for each sample; batch norm sees the batches of all peers as one sample. Each direction reads
// the activations twice: once for its sums, once to apply them.
namespace dtunet::kernels {

/// The sums of x and of its square over pieces of each sample: [samples, pieces, 2, channels].
Tensor moments_of(const Tensor& x);

// What the functions below need to normalise `x`.
Tensor instance_statistics(const Tensor& x, const Tensor& moments, const Tensor& gain,
                           const Tensor& shift);
/// Also moves the state's mean and unbiased variance a tenth of the way to the batch's.
Tensor batch_statistics(const Tensor& x, const BatchNormState& norm, const Peers& peers);

Tensor normalise(const Tensor& x, const Tensor& statistics, float slope);

/// `normalise` and then a 1x1x1 convolution to one channel, with nothing stored between them.
Tensor normalise_and_project(const Tensor& x, const Tensor& statistics, float slope,
                             const WeightAndBias& head);

/// Each that is present is overwritten with this peer's share of that parameter's gradient.
struct NormGradients {
  Tensor gain;
  Tensor shift;
  Tensor head_weight{};
};

// Both return the gradient of `x`.
Tensor normalise_backward(const Tensor& dy, const Tensor& x, const Tensor& statistics, float slope,
                          const Peers& peers, const NormGradients& into);
Tensor normalise_and_project_backward(const Tensor& dy, const Tensor& x, const Tensor& statistics,
                                      float slope, const Tensor& head_weight,
                                      const NormGradients& into);

/// The sum over all voxels of the batch, for each channel: a bias's gradient.
Tensor sum_by_channel(const Tensor& x);

}  // namespace dtunet::kernels
