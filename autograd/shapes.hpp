#pragma once

#include "autograd/variable.hpp"
#include "kernels/nn/strided.hpp"

// Ops that only move elements. Tensors are contiguous, so all but `reshape` copy.
namespace dtunet::autograd {

Variable reshape(const Variable& x, const Shape& shape);

/// Axis i of the result is `axes[i]` of `x`.
Variable permute(const Variable& x, const std::vector<int>& axes);

/// Python's `begin:end:step` on one axis. A negative axis counts from the last.
Variable slice(const Variable& x, int axis, int64_t begin, int64_t end, int64_t step = 1);

/// Zeros before and after `x` on one axis.
Variable pad(const Variable& x, int axis, int64_t before, int64_t after);

/// Along the last axis.
Variable concatenate(const Variable& a, const Variable& b);

}  // namespace dtunet::autograd
