// Which layers the Hopper kernels take, of those that fit them. docs/hopper.md has the budget.

#include <algorithm>

#include "kernels/conv/engines.hpp"

namespace dtunet::kernels {

// From 128 outputs on, cuDNN fills the tensor cores too.
bool hopper_wins(const ConvolutionProblem& problem) {
  // At stride 2 it takes the layers that widen, as a U-Net's do. DTUNet's, in the gradients of its
  // transposed layers, stay with cuDNN, so that its checkpoints resume to the same bits.
  if (problem.mode == ConvMode::stride2)
    return problem.outputs > problem.all_inputs() && problem.outputs <= 128;
  return problem.outputs <= 64;
}

// Only inference has an activation in its convolutions, and only inference can do without cuDNN.
// Besides cuDNN's layers it takes those that would leave three of the march's four warpgroups
// idle, and the small ones for which the march would need several passes.
bool hopper_wide_wins(const ConvolutionProblem& problem) {
  const int64_t side = std::max(problem.extent.h, problem.extent.w);
  return problem.slope != 1 &&
         (problem.outputs > 64 || side <= 8 || (side <= 16 && problem.all_inputs() > 96));
}

}  // namespace dtunet::kernels
