#pragma once

#include <vector>

#include "tensor/tensor.hpp"

// One step of each optimizer, with L2 weight decay, as in PyTorch. The steps are counted on the
// device, so a captured step follows the schedule too. Each leaves the gradients zero.
namespace dtunet::kernels {

struct OptimizerBuffers {
  // f32, and of one size.
  Tensor weights;
  Tensor gradients;
  std::vector<Tensor> state;

  Tensor steps;  // one f64: how many have been taken
};

struct LrSchedule {
  double lr;
  int64_t decay_steps;  // over so many it falls linearly to 0; with 0 it stays
};

/// Betas 0.9 and 0.999, and epsilon 1e-8. The state is the mean gradient and the mean square.
void adam(const OptimizerBuffers& buffers, LrSchedule schedule, double weight_decay);

/// Stochastic gradient descent with Nesterov's momentum. The state is the velocity.
void sgd(const OptimizerBuffers& buffers, LrSchedule schedule, double momentum,
         double weight_decay);

}  // namespace dtunet::kernels
