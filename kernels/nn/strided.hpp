#pragma once

#include "tensor/tensor.hpp"

// Copies between a contiguous tensor and a strided view of another, of up to eight axes.
namespace dtunet::kernels {

/// As `torch.as_strided`, in elements.
struct StridedView {
  /// All of a contiguous tensor.
  explicit StridedView(Shape whole);

  /// Axis i of the result is `axes[i]` of this one.
  StridedView permuted(const std::vector<int>& axes) const;
  /// Python's `begin:end:step` on one axis. A negative axis counts from the last.
  StridedView sliced(int axis, int64_t begin, int64_t end, int64_t step = 1) const;

  Shape shape;
  Shape strides;
  int64_t offset = 0;
};

/// A contiguous copy of the view's elements of `x`.
Tensor gather(const Tensor& x, const StridedView& view);

/// Its adjoint: a tensor of `shape` that has `values` in the view and zeros elsewhere.
Tensor scatter(const Tensor& values, const StridedView& view, const Shape& shape);

}  // namespace dtunet::kernels
