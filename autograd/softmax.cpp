#include "autograd/softmax.hpp"

#include "autograd/arithmetic.hpp"
#include "kernels/nn/classes.hpp"

namespace dtunet::autograd {
namespace {

/// Subtracting the maximum changes no probability, so it is a constant. It keeps exp finite.
Variable wide_log_softmax(const Variable& logits) {
  const Variable x = convert(logits, sum_dtype(logits.value().dtype()));
  const Tensor top = kernels::max_over_classes(x.value());
  const Variable shifted = x - top;
  return shifted - log(sum_to(exp(shifted), top.shape()));
}

}  // namespace

Variable log_softmax(const Variable& logits) {
  return convert(wide_log_softmax(logits), logits.value().dtype());
}

Variable softmax(const Variable& logits) {
  return convert(exp(wide_log_softmax(logits)), logits.value().dtype());
}

Variable cross_entropy(const Variable& logits, const Tensor& labels) {
  const Variable log_p = wide_log_softmax(logits);
  return sum_to(log_p * kernels::one_hot(labels, log_p.value())) /
         -static_cast<double>(labels.count());
}

}  // namespace dtunet::autograd
