#pragma once

#include "kernels/nn/batch_norm.hpp"
#include "kernels/runtime/process_group.hpp"

// Norms on the activations' own statistics, fused with a leaky ReLU. Instance norm has statistics
// for each sample; batch norm sees the batches of all ranks as one sample. Each direction reads
// the activations twice: once for its sums, once to apply them.
namespace dtunet::kernels {

/// The sums of x and of its square over pieces of each sample: [samples, pieces, 2, channels].
Tensor moments_of(const Tensor& x);

// What the functions below need to normalize `x`.
Tensor instance_statistics(const Tensor& x, const Tensor& moments, const Tensor& gamma,
                           const Tensor& beta);
/// Also updates the running mean and unbiased variance, with momentum 0.1.
Tensor batch_statistics(const Tensor& x, const BatchNormState& norm,
                        const ProcessGroup& process_group);

Tensor normalize(const Tensor& x, const Tensor& statistics, float slope);

/// `normalize` and then a 1x1x1 convolution to one channel, with nothing stored between them.
Tensor instance_norm_and_project(const Tensor& x, const Tensor& statistics, float slope,
                                 const WeightAndBias& head);

/// Each that is present is overwritten with this rank's share of that parameter's gradient.
struct NormGradients {
  Tensor gamma;
  Tensor beta;
  Tensor head_weight{};
};

// Both return the gradient of `x`.
Tensor normalize_backward(const Tensor& dy, const Tensor& x, const Tensor& statistics, float slope,
                          const ProcessGroup& process_group, const NormGradients& into);
Tensor instance_norm_and_project_backward(const Tensor& dy, const Tensor& x,
                                          const Tensor& statistics, float slope,
                                          const Tensor& head_weight, const NormGradients& into);

/// The sum over all voxels of the batch, for each channel: a bias's gradient.
Tensor sum_by_channel(const Tensor& x);

}  // namespace dtunet::kernels
