#include "kernels/runtime/switches.hpp"

#include <set>
#include <thread>

#include <gmock/gmock.h>

#include "autograd/arithmetic.hpp"
#include "kernels/conv/vendor.hpp"
#include "kernels/nn/elementwise.hpp"
#include "kernels/runtime/capture.hpp"
#include "kernels/runtime/layer_name.hpp"
#include "models/network.hpp"
#include "tests/support/numbers.hpp"
#include "tests/support/support.hpp"

namespace dtunet::models {
namespace {

using kernels::NameParts;
using kernels::SwitchScope;
using layers::Parameters;
using layers::StateDict;
using testing::Contains;
using testing::IsSupersetOf;
using testing::Not;
using Kind = Architecture::Kind;

/// No norm is the identity and no bias is zero.
StateDict random_weights(const Architecture& architecture) {
  Parameters fresh(1, DType::f32, Device::cpu());
  make_network(fresh, architecture);
  StateDict weights = fresh.state_dict();
  for (auto& [name, tensor] : weights) {
    if (tensor.rank() != 1) continue;
    const bool scales = name.ends_with("weight") || name.ends_with("running_var");
    tensor = kernels::affine(test::noise(tensor.shape(), DType::f32), 0.2, scales ? 1 : 0);
  }
  return weights;
}

struct Result {
  Tensor logits;
  std::vector<double> gradients;  // of all parameters
  std::set<std::string> kernels;
  std::set<std::string> engines;
  std::set<std::string> layers;
};

class Switches : public test::OnEachDevice {
 protected:
  void choose(Kind kind) {
    architecture_ = {kind, 4};
    weights_ = random_weights(architecture_);
  }

  Result run(kernels::Switches switches, bool training, DType dtype) const {
    const SwitchScope scope(switches);
    StateDict copies = weights_;
    for (auto& [name, tensor] : copies) tensor = tensor.clone();
    Parameters parameters(copies, dtype, device());
    if (training) parameters.training = Parameters::Training{};
    const Network network = make_network(parameters, architecture_);
    const Tensor images = kernels::convert(images_, dtype).to(device());
    std::vector<Tensor> gradients;
    kernels::Capture step(device(), [&] {
      gradients.clear();
      const std::vector<Variable> logits = network(images, Outputs::all);
      const kernels::LayerScope loss(kernels::LayerName("loss"));
      if (training) backward(sum_to(logits[0] * logits[1]));
      for (const auto& [name, parameter] : parameters.named_parameters())
        gradients.push_back(parameter.take_grad());
      return logits[1].value();
    });

    Result result{step.replay().clone(), {}, {}, {}, {}};
    for (const Tensor& gradient : gradients) {
      if (!gradient.defined()) continue;
      for (const double value : test::values_of(gradient)) result.gradients.push_back(value);
    }
    for (const kernels::Launch& launch : step.launches()) {
      const NameParts name = NameParts::of(launch.info.name);
      result.kernels.insert(name.kernel);
      result.layers.insert(name.layer_and_pass());
      if (name.kernel.find('>') != std::string::npos) result.engines.insert(name.engine);
    }
    return result;
  }

  Architecture architecture_;
  StateDict weights_;
  Tensor images_ = test::noise({2, 8, 16, 16, 1}, DType::bf16);
};

// In f64, so that rounding cannot hide a small difference, nor change which value is a maximum.
TEST_P(Switches, UnfusedOpsGiveTheSameLogitsAndGradients) {
  for (const Kind kind : {Kind::dtunet, Kind::cascade}) {
    choose(kind);
    for (const bool training : {false, true}) {
      const Result fused = run({}, training, DType::f64);
      const Result unfused = run({.fusion = false}, training, DType::f64);
      EXPECT_LT(test::relative_error(unfused.logits, fused.logits), 1e-10);
      if (training) {
        EXPECT_LT(test::relative_error(unfused.gradients, fused.gradients), 1e-9);
      }
      const char* fused_kernel = kind == Kind::dtunet ? "cbam_gate" : "norm/project";
      EXPECT_THAT(fused.kernels, Contains(fused_kernel));
      EXPECT_THAT(fused.kernels, Not(Contains("concatenate")));
      EXPECT_THAT(unfused.kernels, Not(Contains(fused_kernel)));
      EXPECT_THAT(unfused.kernels, IsSupersetOf({"concatenate", "bias_activation", "leaky_relu"}));
      EXPECT_EQ(unfused.kernels.contains("batch_norm"), kind == Kind::dtunet && !training);
    }
  }
}

TEST_P(Switches, NoneChangesTheLogitsBeyondRounding) {
  choose(Kind::dtunet);
  const Tensor want = run({}, false, DType::f64).logits;
  for (const kernels::Switches switches : std::initializer_list<kernels::Switches>{
           {.fusion = false}, {.graphs = false}, {.own_convolutions = false}}) {
    EXPECT_LT(test::relative_error(run(switches, false, DType::f32).logits, want), 1e-4);
    EXPECT_LT(test::relative_error(run(switches, false, DType::bf16).logits, want), 3e-2);
  }
}

TEST_P(Switches, TheVendorTakesEveryConvolutionAndGradient) {
  const kernels::Engine vendor = kernels::vendor_engine(device());
  if (!supports(vendor, {.device = device()})) GTEST_SKIP() << "this build lacks oneDNN";
  choose(Kind::dtunet);
  const Result ours = run({}, true, DType::f32);
  const Result theirs = run({.own_convolutions = false}, true, DType::f32);
  EXPECT_THAT(ours.engines, Contains("one_channel"));
  EXPECT_THAT(theirs.engines, testing::ElementsAre(name_of(vendor)));
  EXPECT_LT(test::relative_error(theirs.logits, ours.logits), 1e-4);
}

TEST_P(Switches, WithoutGraphsEveryReplayCallsTheStep) {
  const Tensor input = Tensor::from<float>({-4}, {1}, device());
  int calls = 0;
  kernels::Capture step(device(), [&] {
    ++calls;
    return kernels::leaky_relu(input, 0.5F);
  });
  for (const bool graphs : {false, true}) {
    const SwitchScope scope({.graphs = graphs});
    calls = 0;
    EXPECT_THAT(step.replay().to_vector<float>(), testing::ElementsAre(-2));
    EXPECT_EQ(calls, graphs ? 0 : 1);
  }
}

TEST_P(Switches, EveryKernelCarriesItsLayerInBothPasses) {
  choose(Kind::dtunet);
  std::set<std::string> layers = run({}, true, DType::f32).layers;
  EXPECT_THAT(layers, IsSupersetOf({"down_1.0.conv1", "down_1.0.conv1 backward", "pool_2 backward",
                                    "fb3.attention backward", "fb1.sa.conv", "out2 backward"}));
  choose(Kind::cascade);
  layers.merge(run({}, true, DType::f32).layers);
  EXPECT_THAT(layers, IsSupersetOf({"network_skeleton.conv2.conv1.adn backward",
                                    "network_segmentation.final_conv_1"}));
  EXPECT_THAT(layers, Not(Contains(testing::AnyOf("", " backward"))));
}

DTUNET_ON_EACH_DEVICE(Switches);

TEST(Scopes, BelongToOneThreadAndEndWithTheirBlock) {
  {
    const SwitchScope switches({.fusion = false});
    const kernels::LayerScope layer(kernels::LayerName("head"), kernels::Pass::backward);
    EXPECT_EQ(kernels::LayerScope::qualify("add"), "head backward: add");
    std::thread([] {
      EXPECT_TRUE(kernels::switches().fusion);
      EXPECT_EQ(kernels::LayerScope::qualify("add"), "add");
    }).join();
  }
  EXPECT_TRUE(kernels::switches().fusion);
  EXPECT_EQ(kernels::LayerScope::qualify("add"), "add");
}

}  // namespace
}  // namespace dtunet::models
