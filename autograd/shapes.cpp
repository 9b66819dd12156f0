#include "autograd/shapes.hpp"

#include "kernels/nn/concatenate.hpp"

namespace dtunet::autograd {
namespace {

using kernels::StridedView;

Variable view_of(std::string_view op, const Variable& x, const StridedView& view) {
  return record(op, kernels::gather(x.value(), view), {x},
                [view, whole = x.value().shape()](const Tensor& dy, Inputs& inputs) {
                  inputs.add(0, kernels::scatter(dy, view, whole));
                });
}

}  // namespace

Variable reshape(const Variable& x, const Shape& shape) {
  return record("reshape", x.value().reshape(shape), {x},
                [before = x.value().shape()](const Tensor& dy, Inputs& inputs) {
                  inputs.add(0, dy.reshape(before));
                });
}

Variable permute(const Variable& x, const std::vector<int>& axes) {
  return view_of("permute", x, StridedView(x.value().shape()).permuted(axes));
}

Variable slice(const Variable& x, int axis, int64_t begin, int64_t end, int64_t step) {
  return view_of("slice", x, StridedView(x.value().shape()).sliced(axis, begin, end, step));
}

Variable pad(const Variable& x, int axis, int64_t before, int64_t after) {
  const int64_t size = x.value().size(axis);
  Shape shape = x.value().shape();
  shape.at(axis < 0 ? axis + shape.size() : axis) += before + after;
  const StridedView view = StridedView(shape).sliced(axis, before, before + size);
  return record(
      "pad", kernels::scatter(x.value(), view, shape), {x},
      [view](const Tensor& dy, Inputs& inputs) { inputs.add(0, kernels::gather(dy, view)); });
}

Variable concatenate(const Variable& a, const Variable& b) {
  const Tensor y = kernels::concatenate(a.value(), b.value());
  return record("concatenate", y, {a, b},
                [split = a.value().size(-1)](const Tensor& dy, Inputs& inputs) {
                  const StridedView all(dy.shape());
                  inputs.add(0, kernels::gather(dy, all.sliced(-1, 0, split)));
                  inputs.add(1, kernels::gather(dy, all.sliced(-1, split, dy.size(-1))));
                });
}

}  // namespace dtunet::autograd
