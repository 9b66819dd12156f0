#include "models/unet.hpp"

#include <algorithm>
#include <cmath>

#include "autograd/arithmetic.hpp"
#include "kernels/nn/elementwise.hpp"
#include "kernels/runtime/capture.hpp"
#include "kernels/runtime/layer_name.hpp"
#include "tests/support/numbers.hpp"
#include "tests/support/support.hpp"

namespace dtunet::models {
namespace {

using layers::Parameters;
using layers::StateDict;
using test::relative_error;

/// No norm is the identity and no bias is zero.
StateDict random_weights(int64_t width) {
  Parameters fresh(1, DType::f32, Device::cpu());
  const UNet network(fresh, "net.", 2, width);
  StateDict weights = fresh.state_dict();
  for (auto& [name, tensor] : weights) {
    if (tensor.rank() == 1)
      tensor = kernels::affine(test::noise(tensor.shape(), DType::f32), 0.2,
                               name.ends_with("N.weight") ? 1 : 0);
  }
  return weights;
}

struct Step {
  Tensor logits;
  Tensor second_input_gradient;
  StateDict gradients;
};

class InstanceNormUNet : public test::OnEachDevice {
 protected:
  Step train(const StateDict& weights, int64_t width, DType dtype, Device on, bool frozen) const {
    Parameters parameters(weights, dtype, on);
    parameters.training = Parameters::Training{};
    if (frozen) parameters.training->frozen = {"net."};
    UNet network(parameters, "net.", 2, width);
    const Variable second = Variable::parameter(kernels::convert(second_, dtype).to(on));
    const Variable logits = network({kernels::convert(first_, dtype).to(on), second});
    backward(sum_to(logits * logits));
    Step step{logits.value(), second.take_grad(), {}};
    for (const auto& [name, parameter] : parameters.named_parameters()) {
      if (const Tensor gradient = parameter.take_grad(); gradient.defined())
        step.gradients[name] = gradient;
    }
    return step;
  }

  Tensor first_ = test::noise({2, 16, 16, 24, 1}, DType::bf16);
  Tensor second_ = test::noise({2, 16, 16, 24, 1}, DType::bf16);
};

TEST_P(InstanceNormUNet, AgreesWithF64AtOddWidths) {
  for (const int64_t width : {1, 3}) {
    const StateDict weights = random_weights(width);
    EXPECT_LT(relative_error(train(weights, width, DType::f32, device(), true).logits,
                             train(weights, width, DType::f64, Device::cpu(), true).logits),
              1e-4);
  }
}

// Rounding moves some activations across the leaky ReLU's bend, which gradients feel most.
TEST_P(InstanceNormUNet, HalfPrecisionFollowsF32WhereTheTunedKernelsRun) {
  const StateDict weights = random_weights(16);
  const Step want = train(weights, 16, DType::f32, Device::cpu(), false);
  const Step got = train(weights, 16, DType::bf16, device(), false);
  EXPECT_LT(relative_error(got.logits, want.logits), 3e-2);
  EXPECT_LT(relative_error(got.second_input_gradient, want.second_input_gradient), 0.3);
  for (const auto& [name, gradient] : want.gradients)
    EXPECT_LT(relative_error(got.gradients.at(name), gradient), 0.4) << name;
}

// With the norms' outputs far above the bend, rounding moves none across it, so the bound is tight.
TEST_P(InstanceNormUNet, TheTunedF32GradientsFollowF64AwayFromTheBend) {
  StateDict weights = random_weights(8);
  for (auto& [name, tensor] : weights) {
    if (name.ends_with("N.weight")) kernels::fill(tensor, 0.25);
    if (name.ends_with("N.bias")) kernels::fill(tensor, 1);
  }
  const Step want = train(weights, 8, DType::f64, Device::cpu(), false);
  const Step got = train(weights, 8, DType::f32, device(), false);
  EXPECT_LT(relative_error(got.second_input_gradient, want.second_input_gradient), 0.01);
  for (const auto& [name, gradient] : want.gradients) {
    if (!name.ends_with("conv.weight")) continue;
    EXPECT_LT(relative_error(got.gradients.at(name), gradient), 0.01) << name;
  }
}

TEST_P(InstanceNormUNet, AFrozenOnePassesOnTheSameGradientAndComputesNoOther) {
  const StateDict weights = random_weights(8);
  const Step learning = train(weights, 8, DType::bf16, device(), false);
  EXPECT_EQ(relative_error(train(weights, 8, DType::bf16, device(), true).second_input_gradient,
                           learning.second_input_gradient),
            0);

  Parameters parameters(weights, DType::bf16, device());
  parameters.training = Parameters::Training{.frozen = {"net."}};
  UNet network(parameters, "net.", 2, 8);
  const Tensor image = first_.to(device());
  const kernels::Capture capture(device(), [&] {
    const Variable second = Variable::parameter(image);
    backward(sum_to(network({image, second})));
    return second.take_grad();
  });
  for (const kernels::Launch& launch : capture.launches()) {
    const std::string kernel = kernels::NameParts::of(launch.info.name).kernel;
    EXPECT_FALSE(kernel.starts_with("weight gradient")) << launch.info.name;
    EXPECT_FALSE(kernel.starts_with("sum_by_channel")) << launch.info.name;
  }
}

TEST_P(InstanceNormUNet, RecordedInferenceGivesTheBitsOfTraining) {
  const StateDict weights = random_weights(16);
  Parameters parameters(weights, DType::bf16, device());
  UNet network(parameters, "net.", 2, 16);
  const std::vector<Variable> inputs{first_.to(device()), second_.to(device())};
  kernels::Capture capture(device(), [&] { return network(inputs).value(); });
  const Tensor want = train(weights, 16, DType::bf16, device(), true).logits;
  for (int replay = 0; replay < 2; ++replay) EXPECT_EQ(relative_error(capture.replay(), want), 0);
}

TEST_P(InstanceNormUNet, StaysFiniteWithOneVoxelAtTheBottom) {
  first_ = test::noise({1, 8, 8, 8, 1}, DType::bf16);
  second_ = test::noise({1, 8, 8, 8, 1}, DType::bf16);
  for (const DType dtype : {DType::f32, DType::bf16}) {
    Step step = train(random_weights(8), 8, dtype, device(), false);
    step.gradients["logits"] = step.logits;
    for (const auto& [name, tensor] : step.gradients) {
      const std::vector<double> values = test::values_of(tensor);
      EXPECT_TRUE(std::ranges::all_of(values, [](double v) { return std::isfinite(v); })) << name;
    }
  }
}

DTUNET_ON_EACH_DEVICE(InstanceNormUNet);

}  // namespace
}  // namespace dtunet::models
