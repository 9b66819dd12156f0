#include "autograd/soft_skeleton.hpp"

#include "autograd/losses.hpp"
#include "kernels/nn/probabilities.hpp"
#include "kernels/skeleton/soft.hpp"

namespace dtunet::autograd {

Variable soft_skeleton(const Variable& probability, int iterations) {
  const Tensor& input = probability.value();
  kernels::expect_soft_skeleton_input(input, iterations);
  kernels::expect_probabilities("the soft skeleton's input", input);
  // Asking the tape, and not the variable, takes a NoGrad scope into account.
  if (!record("soft_skeleton", input, {probability}, {}).requires_grad()) {
    return kernels::soft_skeleton(input, iterations);
  }
  kernels::SoftSkeletonTrace trace;
  const Tensor skeleton = kernels::soft_skeleton(input, iterations, &trace);
  return record("soft_skeleton", skeleton, {probability}, [trace](const Tensor& dy, Inputs& to) {
    to.add(0, kernels::soft_skeleton_backward(dy, trace));
  });
}

Variable soft_cldice_loss(const Variable& probability, const Tensor& lumen,
                          const Tensor& centerline, int iterations) {
  return cldice_loss(probability, soft_skeleton(probability, iterations), lumen, centerline);
}

}  // namespace dtunet::autograd
