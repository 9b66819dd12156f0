#pragma once

#include "autograd/variable.hpp"
#include "kernels/skeleton/simple.hpp"

namespace dtunet::autograd {

/// The Boolean or Euler skeleton of f32 probabilities [N, D, H, W, 1], as f32 of 0 and 1, with a
/// straight-through gradient. `noise_keys`, i64 [N], turn on logistic noise and must keep their
/// values until the backward pass has run.
Variable simple_skeleton(const Variable& probability, kernels::SimpleTest test, int iterations,
                         const Tensor& noise_keys = {});

}  // namespace dtunet::autograd
