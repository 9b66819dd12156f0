#include "kernels/device/for_each.cuh"
#include "kernels/nn/linear.hpp"
#include "kernels/runtime/expect.hpp"

#if DTUNET_HAS_CUDA
#include "kernels/runtime/cuda/blas.hpp"
#endif

namespace dtunet::kernels {
namespace {

template <class T>
struct Linear {
  const T* x;
  const T* weight;
  T* y;
  int64_t inputs;
  int64_t outputs;

  DTUNET_HD void operator()(int64_t row, int64_t output) const {
    T sum = 0;
    for (int64_t i = 0; i < inputs; ++i) sum += x[row * inputs + i] * weight[output * inputs + i];
    y[row * outputs + output] = sum;
  }
};

template <class T>
void multiply(const Tensor& x, const Tensor& weight, const Tensor& y) {
  const Linear<T> product{x.data<T>(), weight.data<T>(), y.data<T>(), x.size(-1), y.size(-1)};
  const int64_t rows = y.count() / product.outputs;
  const KernelInfo info{"linear", x.bytes() + weight.bytes() + y.bytes(),
                        2 * rows * weight.count()};
#if DTUNET_HAS_CUDA
  // Attention has two rows a sample. So few products are not worth the loading of a library.
  constexpr int64_t kFewFlops = 1 << 21;
  if (const Device device = x.device(); device.is_cuda() && info.flops > kFewFlops) {
    return launch({"linear (cublas)", info.bytes, info.flops}, device, [=] {
      multiply_transposed(device, product.x, product.weight, product.y, rows, product.outputs,
                          product.inputs);
    });
  }
#endif
  for_each(info, x.device(), {rows, product.outputs}, product);
}

}  // namespace

Tensor linear(const Tensor& x, const Tensor& weight) {
  Shape shape = x.shape();
  shape.back() = weight.size(0);
  expect_tensor("linear's weight", weight, {shape.back(), x.size(-1), 1, 1, 1}, x.dtype(),
                x.device());
  Tensor y = Tensor::empty(shape, x.dtype(), x.device());
  (x.dtype() == DType::f64 ? multiply<double> : multiply<float>)(x, weight, y);
  return y;
}

}  // namespace dtunet::kernels
