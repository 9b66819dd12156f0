#include <functional>

#include "kernels/device/for_each.cuh"
#include "kernels/device/lanes.cuh"
#include "kernels/nn/broadcast.hpp"
#include "kernels/nn/elementwise.hpp"
#include "kernels/runtime/expect.hpp"

namespace dtunet::kernels {
namespace {

constexpr int kAxes = 5;
using Sizes = std::array<int64_t, kAxes>;

Sizes padded(const Shape& shape) {
  if (shape.size() > kAxes)
    fail("arithmetic takes at most {} axes, not {}", kAxes, to_string(shape));
  Sizes sizes{1, 1, 1, 1, 1};
  std::copy(shape.rbegin(), shape.rend(), sizes.rbegin());
  return sizes;
}

Shape broadcast(const Shape& a, const Shape& b) {
  Sizes sizes = padded(a);
  const Sizes other = padded(b);
  for (int axis = 0; axis < kAxes; ++axis) {
    if (sizes[axis] == 1) sizes[axis] = other[axis];
    if (other[axis] != 1 && other[axis] != sizes[axis])
      fail("the shapes {} and {} do not broadcast", to_string(a), to_string(b));
  }
  return {sizes.end() - std::max(a.size(), b.size()), sizes.end()};
}

void expect_repeatable(const Shape& small, const Shape& large) {
  if (broadcast(small, large) != large)
    fail("{} does not repeat to {}", to_string(small), to_string(large));
}

/// Where a tensor of `sizes` keeps element `at` of a shape that it repeats to.
DTUNET_HD int64_t offset_in(const Sizes& sizes, const Sizes& at) {
  int64_t offset = 0;
  DTUNET_UNROLL
  for (int axis = 0; axis < kAxes; ++axis)
    offset = offset * sizes[axis] + (sizes[axis] == 1 ? 0 : at[axis]);
  return offset;
}

template <class T, class Operation>
struct Broadcast {
  const T* a;
  const T* b;
  T* y;
  Sizes a_sizes;
  Sizes b_sizes;
  Sizes sizes;

  DTUNET_HD void operator()(int64_t n, int64_t d, int64_t h, int64_t w, int64_t c) const {
    const Sizes at{n, d, h, w, c};
    y[offset_in(sizes, at)] = T(Operation{}(static_cast<Sum<T>>(a[offset_in(a_sizes, at)]),
                                            static_cast<Sum<T>>(b[offset_in(b_sizes, at)])));
  }
};

/// Gradients of whole activations are added through this.
template <class L>
struct AddAlike {
  const typename L::Element* a;
  const typename L::Element* b;
  typename L::Element* y;

  DTUNET_HD void operator()(int64_t i) const {
    L::store(y + i * L::kCount, L::load(a + i * L::kCount) + L::load(b + i * L::kCount));
  }
};

struct First {
  template <class Value>
  DTUNET_HD Value operator()(Value a, Value /*b*/) const {
    return a;
  }
};

template <class Operation>
Tensor combine(const char* name, const Tensor& a, const Tensor& b, const Shape& shape) {
  expect_tensor(fmt::format("{}'s second input", name), b, b.shape(), a.dtype(), a.device());
  Tensor y = Tensor::empty(shape, a.dtype(), a.device());
  const Sizes sizes = padded(shape);
  const int64_t read = a.bytes() + (std::is_same_v<Operation, First> ? 0 : b.bytes());
  with_element(y.dtype(), [&]<class T>(T /*element*/) {
    for_each({name, read + y.bytes()}, y.device(),
             {sizes[0], sizes[1], sizes[2], sizes[3], sizes[4]},
             Broadcast<T, Operation>{a.data<T>(), b.data<T>(), y.data<T>(), padded(a.shape()),
                                     padded(b.shape()), sizes});
  });
  return y;
}

/// Sums one piece of the terms of one element of the result.
template <class T, class Result>
struct SumTo {
  const T* x;
  Result* y;  // [pieces, elements]
  Sizes x_sizes;
  Sizes y_sizes;
  Sizes summed;  // the axes' sizes where y has 1, and 1 elsewhere
  int64_t terms, terms_in_piece, elements;

  DTUNET_HD void operator()(int64_t piece, int64_t i) const {
    const T* corner = x + offset_in(x_sizes, detail::unflatten(i, y_sizes));
    const int64_t first = piece * terms_in_piece;
    Sizes at = detail::unflatten(first, summed);
    double sum = 0;
    for (int64_t term = first; term < std::min(first + terms_in_piece, terms); ++term) {
      sum += corner[offset_in(x_sizes, at)];
      DTUNET_UNROLL
      for (int axis = kAxes - 1; axis >= 0; --axis) {
        if (++at[axis] < summed[axis]) break;
        at[axis] = 0;
      }
    }
    y[piece * elements + i] = Result(sum);
  }
};

/// A long sum is a tree of sums of so many terms. Its shape depends on the sizes alone, so the bits
/// do not depend on the threads.
constexpr int64_t kTermsInPiece = 256;

template <class T, class Result>
void sum_pieces(const Tensor& x, const Shape& shape, const Tensor& into) {
  Sizes summed = padded(x.shape());
  for (int axis = 0; axis < kAxes; ++axis) summed[axis] /= padded(shape)[axis];
  const int64_t elements = element_count(shape);
  for_each({"sum_to", x.bytes() + into.bytes()}, x.device(), {into.count() / elements, elements},
           SumTo<T, Result>{x.data<T>(), into.data<Result>(), padded(x.shape()), padded(shape),
                            summed, x.count() / elements, kTermsInPiece, elements});
}

}  // namespace

Tensor add(const Tensor& a, const Tensor& b) {
  if (a.shape() != b.shape() || a.rank() == 0)
    return combine<std::plus<>>("add", a, b, broadcast(a.shape(), b.shape()));
  expect_tensor("add's second input", b, a.shape(), a.dtype(), a.device());
  Tensor y = Tensor::empty(a.shape(), a.dtype(), a.device());
  with_lanes(y.dtype(), y.size(-1), [&]<class L>(L /*lanes*/) {
    using T = typename L::Element;
    for_each({"add", 3 * y.bytes()}, y.device(), {y.count() / L::kCount},
             AddAlike<L>{a.data<T>(), b.data<T>(), y.data<T>()});
  });
  return y;
}

Tensor multiply(const Tensor& a, const Tensor& b) {
  return combine<std::multiplies<>>("multiply", a, b, broadcast(a.shape(), b.shape()));
}

Tensor repeat_to(const Tensor& x, const Shape& shape) {
  if (x.shape() == shape) return x;
  expect_repeatable(x.shape(), shape);
  return combine<First>("repeat_to", x, x, shape);
}

Tensor sum_to(const Tensor& x, const Shape& shape) {
  if (x.shape() == shape) return x;
  expect_repeatable(shape, x.shape());
  const int64_t elements = element_count(shape);
  if (elements == 0 || x.count() == 0) fail("cannot sum the empty shape {}", to_string(x.shape()));
  const int64_t pieces = ceil_div(x.count() / elements, kTermsInPiece);
  const Tensor y = pieces == 1 ? Tensor::empty(shape, x.dtype(), x.device())
                               : Tensor::empty({pieces, elements}, DType::f64, x.device());
  with_element(x.dtype(), [&]<class T>(T /*element*/) {
    (pieces == 1 ? sum_pieces<T, T> : sum_pieces<T, double>)(x, shape, y);
  });
  return pieces == 1 ? y : convert(sum_to(y, {elements}), x.dtype()).reshape(shape);
}

}  // namespace dtunet::kernels
