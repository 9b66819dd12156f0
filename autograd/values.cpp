#include "autograd/values.hpp"

#include <cmath>
#include <span>

#include "kernels/device/random.hpp"
#include "kernels/nn/elementwise.hpp"
#include "tensor/error.hpp"

namespace dtunet::autograd {
namespace {

std::string nested(std::span<const double> values, std::span<const int64_t> shape) {
  if (shape.empty()) return fmt::format("{:g}", values[0]);
  constexpr int64_t kEnd = 4;
  const int64_t size = shape[0];
  std::vector<std::string> parts;
  for (int64_t i = 0; i < size; ++i) {
    if (i == kEnd && size > 2 * kEnd + 1) {
      parts.emplace_back("...");
      i = size - kEnd;
    }
    const size_t stride = values.size() / size;
    parts.push_back(nested(values.subspan(i * stride, stride), shape.subspan(1)));
  }
  return fmt::format("[{}]", fmt::join(parts, ", "));
}

}  // namespace

Tensor scalar(double value) { return Tensor::from<double>({value}, {}); }

Tensor uniform(const Shape& shape, uint64_t seed, DType dtype, Device device) {
  return kernels::random_uniform(shape, dtype, device, kernels::random_key(seed, "uniform"), -1, 1);
}

std::vector<double> elements(const Variable& x) {
  if (!x.value().defined())
    fail("there is no tensor to read; only a parameter has a gradient, from backward until taken");
  return kernels::convert(x.value().to(Device::cpu()), DType::f64).to_vector<double>();
}

double item(const Variable& x) {
  const std::vector<double> all = elements(x);
  if (all.size() != 1)
    fail("item needs one element, not {}; use elements", to_string(x.value().shape()));
  return all[0];
}

double largest_difference(const Variable& a, const Variable& b) {
  const std::vector<double> first = elements(a);
  const std::vector<double> second = elements(b);
  if (a.value().shape() != b.value().shape()) {
    fail("cannot compare a tensor of shape {} with one of {}", to_string(a.value().shape()),
         to_string(b.value().shape()));
  }
  double largest = 0;
  for (size_t i = 0; i < first.size(); ++i) {
    const double difference = std::abs(first[i] - second[i]);
    if (difference > largest || std::isnan(difference)) largest = difference;
  }
  return largest;
}

std::string printed(const Variable& x) {
  return x.value().defined() ? nested(elements(x), x.value().shape()) : "no tensor";
}

}  // namespace dtunet::autograd
