#include "models/unet.hpp"

#include <utility>

#include "tensor/error.hpp"

namespace dtunet::models {
namespace {

using layers::ConvMode;
using layers::Parameters;

constexpr int kUNetLevels = 4;
constexpr float kUNetSlope = 0.1F;

/// Unlike a list in braces, this keeps no copy, so the layer that takes it can free the memory.
template <class... Variables>
std::vector<Variable> hand_over(Variables... variables) {
  std::vector<Variable> list;
  (list.push_back(std::move(variables)), ...);
  return list;
}

}  // namespace

UNet::Unit::Unit(Parameters& parameters, const std::string& name, int64_t inputs, int64_t outputs,
                 ConvMode mode)
    : convolution(parameters, name + ".conv",
                  {.inputs = inputs, .outputs = outputs, .mode = mode, .bias = false}),
      norm{parameters.take(name + ".adn.N.weight", {outputs}, 1, 1),
           parameters.take(name + ".adn.N.bias", {outputs}, 0, 0)},
      norm_name(name + ".adn") {
  // Checkpoints have a bias here, but the norm would take it away again.
  parameters.take(name + ".conv.bias", {outputs}, 0, 0);
}

Variable UNet::Unit::operator()(std::vector<Variable> inputs) {
  const autograd::Measured y = convolution.measure(inputs);
  inputs.clear();
  const layers::LayerScope scope(norm_name);
  return instance_norm(y, norm, kUNetSlope);
}

// The names are those of the published checkpoints.
UNet::UNet(Parameters& parameters, const std::string& prefix, int64_t inputs, int64_t width)
    : head_name_(prefix + "final_conv_1") {
  if (width < 1) fail("a U-Net's width must be at least 1, not {}", width);
  for (int level = 0; level < kUNetLevels; ++level) {
    const int64_t channels = width << level;
    const std::string name = fmt::format("{}conv{}", prefix, level + 1);
    encoder_.push_back({{parameters, name + ".conv1", level == 0 ? inputs : channels / 2, channels,
                         level == 0 ? ConvMode::stride1 : ConvMode::stride2},
                        {parameters, name + ".conv2", channels, channels}});
  }
  for (int level = 1; level < kUNetLevels; ++level) {
    const int64_t channels = width << (kUNetLevels - 1 - level);
    const std::string name = fmt::format("{}up_{}", prefix, level);
    decoder_.push_back(
        {{parameters,
          name + ".conv_trans.conv",
          {.inputs = 2 * channels, .outputs = channels, .mode = ConvMode::transposed}},
         {parameters, name + ".conv1", 2 * channels, channels},
         {parameters, name + ".conv2", channels, channels}});
  }
  head_weight_ =
      layers::take_weight(parameters, prefix + "final_conv_1", {1, width, 1, 1, 1}, width);
  head_bias_ = parameters.take(prefix + "final_conv_1.bias", {1}, 0, 0);
}

Variable UNet::operator()(std::vector<Variable> inputs) {
  std::vector<Variable> skips;
  for (Down& level : encoder_) {
    Variable middle =
        level.first(skips.empty() ? std::exchange(inputs, {}) : hand_over(skips.back()));
    skips.push_back(level.second(hand_over(std::move(middle))));
  }
  const auto pop = [&] {
    Variable last = std::move(skips.back());
    skips.pop_back();
    return last;
  };

  Variable x = pop();
  for (Up& level : decoder_) {
    x = level.grow({x});
    x = level.first(hand_over(pop(), std::move(x)));
    if (!skips.empty()) x = level.second(hand_over(std::move(x)));
  }

  // The last unit's norm and activation run in one kernel with the 1x1x1 head.
  Unit& last = decoder_.back().second;
  const autograd::Measured y = last.convolution.measure({x});
  const layers::LayerScope scope(head_name_);
  return instance_norm_and_project(y, last.norm, kUNetSlope, head_weight_, head_bias_);
}

}  // namespace dtunet::models
