#include "layers/modules.hpp"

#include <cmath>

#include "autograd/arithmetic.hpp"
#include "autograd/shapes.hpp"
#include "kernels/nn/elementwise.hpp"
#include "kernels/nn/norm.hpp"

namespace dtunet::layers {
namespace {

Variable take_filter(Parameters& parameters, const std::string& name, int64_t rows, int64_t columns,
                     int64_t inputs, const Size3& kernel) {
  const auto [d, h, w] = kernel;
  return take_weight(parameters, name, {rows, columns, d, h, w}, inputs * d * h * w);
}

Variable take_bias(Parameters& parameters, const std::string& name, int64_t outputs) {
  return parameters.take(name + ".bias", {outputs}, 0, 0);
}

}  // namespace

Variable take_weight(Parameters& parameters, const std::string& name, const Shape& shape,
                     int64_t fan_in) {
  const float bound = std::sqrt(6.0F / static_cast<float>(fan_in));
  return parameters.take(name + ".weight", shape, -bound, bound);
}

Conv3d::Conv3d(Parameters& parameters, const std::string& name, int64_t inputs, int64_t outputs,
               const ConvOptions& options)
    : weight_(take_filter(parameters, name, outputs, inputs, inputs, options.kernel)),
      bias_(options.bias ? take_bias(parameters, name, outputs) : Variable()),
      stride_(options.stride) {}

ConvTranspose3d::ConvTranspose3d(Parameters& parameters, const std::string& name, int64_t inputs,
                                 int64_t outputs, const ConvOptions& options)
    : weight_(take_filter(parameters, name, inputs, outputs, inputs, options.kernel)),
      bias_(options.bias ? take_bias(parameters, name, outputs) : Variable()),
      stride_(options.stride) {}

Linear::Linear(Parameters& parameters, const std::string& name, int64_t inputs, int64_t outputs)
    : weight_(take_weight(parameters, name, {outputs, inputs}, inputs)),
      bias_(take_bias(parameters, name, outputs)) {}

Variable Linear::operator()(const Variable& x) const {
  const Tensor& matrix = weight_.value();
  const Variable y = linear(convert(x, matrix.dtype()),
                            reshape(weight_, {matrix.size(0), matrix.size(1), 1, 1, 1}));
  return convert(y + bias_, x.value().dtype());
}

BatchNorm3d::BatchNorm3d(Parameters& parameters, const std::string& name, int64_t channels)
    : norm_{parameters.take(name + ".weight", {channels}, 1, 1),
            take_bias(parameters, name, channels),
            parameters.take_statistic(name + ".running_mean", {channels}, 0),
            parameters.take_statistic(name + ".running_var", {channels}, 1),
            parameters.training ? parameters.training->norms_settled : Tensor()},
      train_mode_(parameters.train_mode()),
      process_group_(parameters.training.value_or(Parameters::Training{}).process_group) {}

Variable BatchNorm3d::operator()(const Variable& x, float slope) const {
  if (*train_mode_) return batch_norm(x, norm_, slope, process_group_);
  autograd::BatchNorm running = norm_;
  running.settled = Tensor::empty({1}, DType::f32, x.value().device());
  kernels::fill(running.settled, 1);
  return batch_norm(x, running, slope);
}

InstanceNorm3d::InstanceNorm3d(Parameters& parameters, const std::string& name, int64_t channels)
    : norm_{parameters.take(name + ".weight", {channels}, 1, 1),
            take_bias(parameters, name, channels)} {}

Variable InstanceNorm3d::operator()(const Variable& x, float slope) const {
  return instance_norm({x, kernels::moments_of(x.value())}, norm_, slope);
}

}  // namespace dtunet::layers
