#include "layers/convolution.hpp"

#include "autograd/arithmetic.hpp"
#include "autograd/convolution.hpp"
#include "autograd/shapes.hpp"
#include "kernels/nn/norm.hpp"
#include "kernels/runtime/capture.hpp"
#include "kernels/runtime/switches.hpp"
#include "kernels/volume/crop.hpp"

namespace dtunet::layers {
namespace {

/// With zeros for the channels that the problem has and the layer lacks.
kernels::WeightAndBias padded_for(const kernels::ConvolutionProblem& problem,
                                  const kernels::WeightAndBias& own) {
  const Tensor weight =
      own.weight.reshape({own.weight.size(0), own.weight.size(1), kernels::kTaps});
  const Tensor bias = own.bias.reshape({own.bias.count(), 1, 1});
  return {kernels::crop(weight, {0, 0, 0, {problem.outputs, problem.all_inputs(), kernels::kTaps}})
              .reshape(problem.weight_shape()),
          kernels::crop(bias, {0, 0, 0, {problem.outputs, 1, 1}}).reshape({problem.outputs})};
}

}  // namespace

Convolution::Convolution(Parameters& parameters, const std::string& name,
                         const ConvolutionOptions& options)
    : name_(name),
      fused_(kernels::switches().fusion),
      outputs_(options.outputs),
      may_pad_(options.may_pad),
      mode_(options.mode),
      slope_(options.norm ? options.norm->slope : 1),
      trainable_(parameters.training.has_value()) {
  const kernels::ConvolutionProblem sizes{
      .mode = mode_, .inputs = {options.inputs}, .outputs = outputs_};
  weight_ = take_weight(parameters, name, sizes.weight_shape(), kernels::kTaps * options.inputs);
  if (options.bias) bias_ = parameters.take(name + ".bias", {outputs_}, 0, 0);
  if (options.norm) norm_.emplace(parameters, options.norm->name, outputs_);
}

Variable Convolution::operator()(const std::vector<Variable>& inputs) {
  const LayerScope scope(name_);
  if (!fused_) return run_unfused(inputs);
  if (!trainable_) return folded_for(inputs)(autograd::values_of(inputs));
  if (!norm_) return autograd::conv3d(inputs, weight_, bias_, mode_);
  // The norm takes any bias away again, so the bias's gradient is zero and need not be summed.
  const Variable y = autograd::conv3d(inputs, weight_, bias_.value(), mode_);
  return (*norm_)(y, slope_);
}

autograd::Measured Convolution::measure(const std::vector<Variable>& inputs) {
  const LayerScope scope(name_);
  if (!fused_) {
    const Variable y = run_unfused(inputs);
    return {y, kernels::moments_of(y.value())};
  }
  if (trainable_) return autograd::conv3d_with_moments(inputs, weight_, bias_, mode_);
  autograd::Measured result;
  result.values = folded_for(inputs)(autograd::values_of(inputs), &result.moments);
  return result;
}

Variable Convolution::run_unfused(const std::vector<Variable>& inputs) {
  const Variable x = inputs.size() == 2 ? concatenate(inputs[0], inputs[1]) : inputs.at(0);
  Variable y = trainable_ ? autograd::conv3d({x}, weight_, {}, mode_)
                          : Variable(folded_for({x})({x.value()}));
  if (!norm_) return add_bias_in_place(y, bias_);
  y = add_bias_in_place(y, bias_.value());
  y = trainable_ ? (*norm_)(y) : Variable(kernels::batch_norm(y.value(), norm_->state()));
  return leaky_relu(y, slope_);
}

const kernels::Convolution& Convolution::folded_for(const std::vector<Variable>& inputs) {
  kernels::ConvolutionProblem problem = autograd::problem_of(inputs, outputs_, mode_);
  if (fused_) problem.slope = slope_;
  // Tensor cores read bf16 channels in eights.
  if (fused_ && may_pad_ && problem.dtype == DType::bf16 && outputs_ == 4) problem.outputs = 8;
  for (const auto& known : folded_) {
    if (known->problem() == problem) return *known;
  }
  const kernels::OutsideCapture once;
  kernels::WeightAndBias own{weight_.value(), fused_ ? bias_.value() : Tensor()};
  if (fused_ && norm_)
    own = kernels::fold_batch_norm(own, mode_ == ConvMode::transposed ? 1 : 0, norm_->state());
  const bool padded_input = own.weight.size(1) == 4 && problem.inputs == std::vector<int64_t>{8};
  if (problem.outputs != outputs_ || (padded_input && mode_ == ConvMode::stride1))
    own = padded_for(problem, own);
  auto folded = kernels::Convolution::create(problem, kernels::best_engine(problem));
  folded->load(own.weight, own.bias);
  return *folded_.emplace_back(std::move(folded));
}

PointwiseConv::PointwiseConv(Parameters& parameters, const std::string& name, int64_t inputs,
                             int64_t outputs)
    : name_(name), weight_(take_weight(parameters, name, {outputs, inputs, 1, 1, 1}, inputs)) {}

Variable PointwiseConv::operator()(const Variable& x) const {
  const LayerScope scope(name_);
  return autograd::linear(x, weight_);
}

}  // namespace dtunet::layers
