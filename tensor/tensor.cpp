#include "tensor/tensor.hpp"

#include <cstring>
#include <utility>

#include <fmt/format.h>

#include "tensor/error.hpp"
#include "tensor/gpu.hpp"

namespace dtunet {
namespace {

void copy_bytes(void* to, Device to_device, const void* from, Device from_device, int64_t bytes) {
  if (bytes == 0 || to == from) return;
  if (from_device.is_cuda() && from_device == to_device) {
    gpu::copy_async(from_device.index(), to, from, bytes);
  } else if (from_device.is_cuda()) {
    gpu::copy(from_device.index(), to, from, bytes);
  } else if (to_device.is_cuda()) {
    gpu::copy(to_device.index(), to, from, bytes);
  } else {
    std::memcpy(to, from, bytes);
  }
}

}  // namespace

std::string to_string(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

int64_t element_count(const Shape& shape) {
  constexpr int64_t kMost = int64_t{1} << 56;
  int64_t count = 1;
  for (const int64_t size : shape) {
    if (size < 0 || __builtin_mul_overflow(count, size, &count) || count > kMost) {
      fail("no tensor can have the shape {}", to_string(shape));
    }
  }
  return count;
}

Tensor::Tensor(Shape shape, DType dtype, Device device, Allocate source)
    : shape_(std::move(shape)),
      count_(element_count(shape_)),
      dtype_(dtype),
      device_(device),
      defined_(true) {
  storage_ = source(bytes(), device);
}

Tensor Tensor::empty(Shape shape, DType dtype, Device device) {
  return {std::move(shape), dtype, device, ScopedAllocator::allocate_in_scope};
}

Tensor Tensor::zeros(Shape shape, DType dtype, Device device) {
  Tensor result(std::move(shape), dtype, device, allocate);
  if (result.count_ == 0) return result;
  if (device.is_cuda()) {
    gpu::clear(device.index(), result.raw(), result.bytes());
  } else {
    std::memset(result.raw(), 0, result.bytes());
  }
  return result;
}

Tensor Tensor::from_bytes(const void* bytes, Shape shape, DType dtype, Device device) {
  Tensor result(std::move(shape), dtype, device, allocate);
  copy_bytes(result.raw(), device, bytes, Device::cpu(), result.bytes());
  return result;
}

Tensor Tensor::clone() const {
  Tensor result(shape_, dtype_, device_, allocate);
  result.copy_from(*this);
  return result;
}

Tensor Tensor::to(Device device) const {
  if (device == device_ || !defined_) return *this;
  Tensor result(shape_, dtype_, device, allocate);
  result.copy_from(*this);
  return result;
}

void Tensor::copy_from(const Tensor& source) const {
  source.expect_dtype(dtype_);
  if (source.shape_ != shape_) {
    fail("cannot copy a tensor of shape {} into one of {}", to_string(source.shape_),
         to_string(shape_));
  }
  // Another GPU's stream does not wait for this one's allocation or its kernels.
  if (source.device_.is_cuda() && source.device_ != device_) device_.synchronize();
  copy_bytes(raw(), device_, source.raw(), source.device_, bytes());
}

Tensor Tensor::reshape(Shape shape) const {
  expect_count(shape, count_);
  Tensor view = *this;
  view.shape_ = std::move(shape);
  return view;
}

Tensor Tensor::slice(int64_t begin, int64_t end) const {
  if (shape_.empty() || begin < 0 || begin > end || end > shape_[0]) {
    fail("cannot slice {} to {} out of a tensor of shape {}", begin, end, to_string(shape_));
  }
  const int64_t stride = element_count({shape_.begin() + 1, shape_.end()});
  Tensor view = *this;
  view.storage_ = Storage(storage_, storage_.get() + begin * stride * size_of(dtype_));
  view.shape_[0] = end - begin;
  view.count_ = (end - begin) * stride;
  return view;
}

void Tensor::expect_count(const Shape& shape, int64_t count) {
  if (element_count(shape) != count) {
    fail("{} elements do not fill the shape {}", count, to_string(shape));
  }
}

void Tensor::expect_dtype(DType dtype) const {
  if (defined_ && dtype != dtype_) {
    fail("expected a tensor of {}, got one of {}", name_of(dtype), name_of(dtype_));
  }
}

void Tensor::expect_on_cpu() const {
  if (device_.is_cuda()) fail("expected a tensor on the CPU, got one on {}", device_.name());
}

}  // namespace dtunet
