#include "layers/parameters.hpp"

#include <algorithm>
#include <utility>

#include "kernels/device/random.hpp"
#include "kernels/nn/elementwise.hpp"
#include "tensor/error.hpp"

namespace dtunet::layers {

Parameters::Parameters(StateDict stored, DType activations, Device device)
    : stored_(std::move(stored)), dtype_(sum_dtype(activations)), device_(device) {}

Parameters::Parameters(uint64_t seed, DType activations, Device device)
    : seed_(seed), dtype_(sum_dtype(activations)), device_(device) {}

Variable Parameters::take(const std::string& name, const Shape& shape, float low, float high) {
  Tensor value = find_or_make(name, shape, low, high);
  const auto freezes = [&](const std::string& prefix) { return name.starts_with(prefix); };
  if (!training || std::ranges::any_of(training->frozen, freezes)) return value;
  return learned_[name] = Variable::parameter(value, name);
}

Tensor Parameters::take_statistic(const std::string& name, const Shape& shape, float value) {
  return find_or_make(name, shape, value, value);
}

Tensor Parameters::find_or_make(const std::string& name, const Shape& shape, float low,
                                float high) {
  if (!stored_) {
    const uint64_t key = kernels::random_key(seed_, name);
    return taken_[name] = kernels::random_uniform(shape, dtype_, device_, key, low, high);
  }
  const auto found = stored_->find(name);
  if (found == stored_->end()) fail("the tensor {} is missing", name);
  const Tensor& tensor = found->second;
  if (tensor.shape() != shape) {
    fail("the tensor {} has the shape {}, not {}", name, to_string(tensor.shape()),
         to_string(shape));
  }
  return taken_[name] = kernels::convert(tensor.to(device_), dtype_);
}

}  // namespace dtunet::layers
