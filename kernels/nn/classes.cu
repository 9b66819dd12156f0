#include <cmath>

#include "kernels/device/for_each.cuh"
#include "kernels/device/lanes.cuh"
#include "kernels/nn/classes.hpp"
#include "kernels/runtime/expect.hpp"

namespace dtunet::kernels {
namespace {

template <class T>
struct MaxOverClasses {
  const T* x;
  T* y;
  int64_t classes;

  DTUNET_HD void operator()(int64_t row) const {
    Sum<T> top = x[row * classes];
    for (int64_t c = 1; c < classes; ++c) top = std::max<Sum<T>>(top, x[row * classes + c]);
    y[row] = T(top);
  }
};

template <class T>
struct OneHot {
  const uint8_t* labels;
  T* y;
  int64_t classes;

  DTUNET_HD void operator()(int64_t row, int64_t c) const {
    y[row * classes + c] = T(labels[row] >= classes ? NAN : labels[row] == c ? 1.0F : 0.0F);
  }
};

Shape with_one_class(const Tensor& x) {
  if (x.rank() == 0 || x.count() == 0) fail("{} has no axis of classes", to_string(x.shape()));
  Shape shape(x.shape().begin(), x.shape().end() - 1);
  shape.push_back(1);
  return shape;
}

}  // namespace

Tensor max_over_classes(const Tensor& x) {
  Tensor y = Tensor::empty(with_one_class(x), x.dtype(), x.device());
  with_element(x.dtype(), [&]<class T>(T /*element*/) {
    for_each({"max_over_classes", x.bytes() + y.bytes()}, x.device(), {y.count()},
             MaxOverClasses<T>{x.data<T>(), y.data<T>(), x.size(-1)});
  });
  return y;
}

Tensor one_hot(const Tensor& labels, const Tensor& like) {
  expect_tensor("the labels", labels, with_one_class(like), DType::u8, like.device());
  Tensor y = Tensor::empty(like.shape(), like.dtype(), like.device());
  with_element(y.dtype(), [&]<class T>(T /*element*/) {
    for_each({"one_hot", labels.bytes() + y.bytes()}, y.device(), {labels.count(), y.size(-1)},
             OneHot<T>{labels.data<uint8_t>(), y.data<T>(), y.size(-1)});
  });
  return y;
}

}  // namespace dtunet::kernels
