#include "autograd/simple_skeleton.hpp"

namespace dtunet::autograd {

Variable simple_skeleton(const Variable& probability, kernels::SimpleTest test, int iterations,
                         const Tensor& noise_keys) {
  const kernels::SimpleSkeleton skeleton = kernels::simple_skeleton(
      probability.value(), test, iterations, noise_keys, probability.requires_grad());
  const Tensor input = noise_keys.defined() ? probability.value() : Tensor();
  return record("simple_skeleton", skeleton.value, {probability},
                [halvings = skeleton.halvings, input, noise_keys](const Tensor& dy, Inputs& to) {
                  to.add(0, kernels::simple_skeleton_backward(dy, halvings, input, noise_keys));
                });
}

}  // namespace dtunet::autograd
