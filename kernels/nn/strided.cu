#include <numeric>

#include "kernels/device/for_each.cuh"
#include "kernels/device/lanes.cuh"
#include "kernels/nn/elementwise.hpp"
#include "kernels/nn/strided.hpp"

namespace dtunet::kernels {
namespace {

constexpr int kMostAxes = 8;

/// A row is a line of the view along its last axis.
template <class T>
struct CopyStrided {
  T* dense;
  T* whole;  // from the view's offset on
  std::array<int64_t, kMostAxes> sizes, strides;
  bool scatters;

  DTUNET_HD void operator()(int64_t row, int64_t i) const {
    T& packed = dense[row * sizes.back() + i];
    int64_t at = i * strides.back();
    DTUNET_UNROLL
    for (int axis = kMostAxes - 2; axis >= 0; --axis) {
      if (sizes[axis] == 1) continue;
      at += row % sizes[axis] * strides[axis];
      row /= sizes[axis];
    }
    scatters ? whole[at] = packed : packed = whole[at];
  }
};

void copy_strided(const Tensor& dense, const Tensor& whole, const StridedView& view,
                  bool scatters) {
  if (dense.count() == 0) return;
  with_element(dense.dtype(), [&]<class T>(T /*element*/) {
    CopyStrided<T> copy{dense.data<T>(), whole.data<T>() + view.offset, {}, {}, scatters};
    copy.sizes.fill(1);
    std::copy(view.shape.rbegin(), view.shape.rend(), copy.sizes.rbegin());
    std::copy(view.strides.rbegin(), view.strides.rend(), copy.strides.rbegin());
    for_each({scatters ? "scatter" : "gather", 2 * dense.bytes()}, dense.device(),
             {dense.count() / copy.sizes.back(), copy.sizes.back()}, copy);
  });
}

}  // namespace

StridedView::StridedView(Shape whole) : shape(std::move(whole)), strides(shape.size()) {
  if (shape.size() > kMostAxes)
    fail("a strided view takes at most {} axes, not {}", kMostAxes, to_string(shape));
  std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), int64_t{1},
                      std::multiplies<>());
}

StridedView StridedView::permuted(const std::vector<int>& axes) const {
  std::vector<int> all(shape.size());
  std::iota(all.begin(), all.end(), 0);
  if (!std::is_permutation(axes.begin(), axes.end(), all.begin(), all.end()))
    fail("permute needs each axis of {} once, counted from 0", to_string(shape));
  StridedView result = *this;
  for (size_t i = 0; i < axes.size(); ++i) {
    result.shape[i] = shape[axes[i]];
    result.strides[i] = strides[axes[i]];
  }
  return result;
}

StridedView StridedView::sliced(int axis, int64_t begin, int64_t end, int64_t step) const {
  const int rank = static_cast<int>(shape.size());
  const int which = axis < 0 ? axis + rank : axis;
  if (which < 0 || which >= rank || begin < 0 || begin > end || end > shape[which] || step < 1)
    fail("cannot slice {}:{}:{} on axis {} of {}", begin, end, step, axis, to_string(shape));
  StridedView result = *this;
  result.offset += begin * strides[which];
  result.shape[which] = ceil_div(end - begin, step);
  result.strides[which] *= step;
  return result;
}

Tensor gather(const Tensor& x, const StridedView& view) {
  Tensor y = Tensor::empty(view.shape, x.dtype(), x.device());
  copy_strided(y, x, view, false);
  return y;
}

Tensor scatter(const Tensor& values, const StridedView& view, const Shape& shape) {
  Tensor y = Tensor::empty(shape, values.dtype(), values.device());
  if (values.count() < y.count()) fill(y, 0);
  copy_strided(values, y, view, true);
  return y;
}

}  // namespace dtunet::kernels
