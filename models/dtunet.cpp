#include "models/dtunet.hpp"

#include <utility>

#include "autograd/pooling.hpp"
#include "tensor/error.hpp"

namespace dtunet::models {
namespace {

using layers::ConvMode;
using layers::Convolution;
using layers::Parameters;

constexpr int kLevels = 3;
constexpr float kSlope = 0.2F;
constexpr int64_t kLeastWidth = 4;  // below it, channel attention has no hidden unit

/// Convolution, batch norm and leaky ReLU.
Convolution unit(Parameters& parameters, const std::string& name, int64_t inputs, int64_t outputs,
                 ConvMode mode = ConvMode::stride1, bool may_pad = false) {
  return {parameters,
          name + (mode == ConvMode::stride1 ? ".conv1" : ".deconv1"),
          {.inputs = inputs,
           .outputs = outputs,
           .mode = mode,
           .norm = {{name + ".bn1", kSlope}},
           .may_pad = may_pad}};
}

}  // namespace

DTUNet::TwoConvolutions::TwoConvolutions(Parameters& parameters, const std::string& name,
                                         int64_t inputs, int64_t middle, int64_t outputs)
    : first(unit(parameters, name + ".0", inputs, middle, ConvMode::stride1, /*may_pad=*/true)),
      second(unit(parameters, name + ".1", middle, outputs)) {}

Variable DTUNet::TwoConvolutions::operator()(std::vector<Variable> inputs) {
  inputs = {first(inputs)};  // lets go of the inputs, whose memory the second may then use
  return second(inputs);
}

// The names are those of the published checkpoints.
DTUNet::DTUNet(Parameters& parameters, const Architecture& architecture) {
  const int64_t width = architecture.width;
  if (width < kLeastWidth) fail("DTUNet's width must be at least {}, not {}", kLeastWidth, width);
  for (int level = 0; level < kLevels; ++level) {
    const int64_t channels = width << level;
    encoder_.emplace_back(parameters, fmt::format("down_{}", level + 1),
                          level == 0 ? 1 : channels / 2, channels / 2, channels);
    if (architecture.kind != Architecture::Kind::dtunet) continue;
    const int64_t fused = 8 * width >> level;
    const std::string name = fmt::format("fb{}", level + 1);
    fusions_.push_back(
        {unit(parameters, name + ".conv1", 2 * fused, fused), {parameters, name, fused, kSlope}});
  }
  for (const std::string suffix : {"", "2"}) {
    Decoder decoder{.bridge = {parameters, "bridge" + suffix, 4 * width, 4 * width, 8 * width},
                    .grow = {},
                    .refine = {},
                    .head = {parameters, "out" + suffix, {.inputs = width, .outputs = 1}}};
    for (int level = 0; level < kLevels; ++level) {
      const int64_t channels = 8 * width >> level;
      const std::string number = std::to_string(level + 1) + suffix;
      decoder.grow.push_back(
          unit(parameters, "trans_" + number, channels, channels, ConvMode::transposed));
      decoder.refine.emplace_back(parameters, "up_" + number, channels + channels / 2, channels / 2,
                                  channels / 2);
    }
    decoders_.push_back(std::move(decoder));
    if (architecture.kind == Architecture::Kind::single_decoder) break;
  }
}

std::vector<Variable> DTUNet::operator()(const Variable& images, Outputs outputs) {
  expect_halvable(images.value());
  Variable x = images;
  std::vector<Variable> skips;
  for (TwoConvolutions& level : encoder_) {
    skips.push_back(level({x}));
    const layers::LayerScope scope(layers::LayerName(fmt::format("pool_{}", skips.size())));
    x = max_pool(skips.back());
  }

  // The second decoder reaches the first one's output only through fusion blocks.
  const size_t wanted = outputs == Outputs::all ? decoders_.size() : 1;
  std::vector<Variable> branches(fusions_.empty() ? wanted : decoders_.size());
  for (size_t i = 0; i < branches.size(); ++i) branches[i] = decoders_[i].bridge({x});
  for (int level = 0; level < kLevels; ++level, skips.pop_back()) {
    if (!fusions_.empty()) {
      x = fusions_[level].merge(branches);
      if (level + 1 == kLevels) branches.resize(wanted);
      branches = fusions_[level].attention(std::exchange(x, {}), std::move(branches));
    }
    for (size_t i = 0; i < branches.size(); ++i) {
      std::vector<Variable> joined{decoders_[i].grow[level]({std::exchange(branches[i], {})}),
                                   skips.back()};
      branches[i] = decoders_[i].refine[level](std::move(joined));
    }
  }
  for (size_t i = 0; i < branches.size(); ++i) branches[i] = decoders_[i].head({branches[i]});
  return branches;
}

}  // namespace dtunet::models
