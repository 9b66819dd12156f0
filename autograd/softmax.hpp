#pragma once

#include "autograd/variable.hpp"

// Over the last axis, which holds the channels.
namespace dtunet::autograd {

Variable log_softmax(const Variable& logits);
Variable softmax(const Variable& logits);

/// The mean over all rows, in f32 for bf16 logits. `labels` is u8, and shaped like the logits with
/// one channel. A label that names no class makes the loss NaN.
Variable cross_entropy(const Variable& logits, const Tensor& labels);

}  // namespace dtunet::autograd
