#pragma once

#include <vector>

#include "tensor/tensor.hpp"

// One step of each optimizer, with L2 weight decay, as in PyTorch. What changes from step to step
// is written to the device beforehand by `prepare_...`, where a recorded step finds it.
namespace dtunet::kernels {

/// All f32, and of one size but for the two numbers of the schedule.
struct OptimizerBuffers {
  Tensor weights;
  Tensor gradients;
  std::vector<Tensor> state;
  Tensor schedule;
};

/// Betas 0.9 and 0.999, and epsilon 1e-8. The state is the mean gradient and the mean square.
void prepare_adam(const OptimizerBuffers& buffers, int64_t step_from_0, double rate);
void adam(const OptimizerBuffers& buffers, double weight_decay);

/// Stochastic gradient descent with Nesterov's momentum. The state is the velocity.
void prepare_sgd(const OptimizerBuffers& buffers, double rate);
void sgd(const OptimizerBuffers& buffers, double momentum, double weight_decay);

}  // namespace dtunet::kernels
