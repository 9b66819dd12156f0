#include "models/dtunet.hpp"

#include <cmath>

#include <gmock/gmock.h>

#include "autograd/arithmetic.hpp"
#include "kernels/device/random.hpp"
#include "kernels/nn/elementwise.hpp"
#include "kernels/runtime/capture.hpp"
#include "tests/models/peer_step.hpp"
#include "tests/support/numbers.hpp"
#include "tests/support/support.hpp"

namespace dtunet::models {
namespace {

using layers::Parameters;
using layers::StateDict;
using test::relative_error;

double bound_for(DType dtype) { return dtype == DType::bf16 ? 3e-2 : 1e-4; }

/// As `by_formula` in tests/fixtures/make_dtunet_values.py. No norm is the identity.
StateDict weights_by_formula(int64_t width) {
  Parameters shapes(0, DType::f32, Device::cpu());
  const DTUNet network(shapes, {.width = width});
  StateDict weights;
  for (const auto& [name, tensor] : shapes.state_dict()) {
    const float row = static_cast<float>(tensor.count()) / static_cast<float>(tensor.size(0));
    const float spread = tensor.rank() == 5 ? std::sqrt(4.5F / row) : 0.25F;
    const float centre = name.ends_with("bn1.weight") || name.ends_with("running_var") ? 1 : 0;
    weights[name] =
        kernels::random_uniform(tensor.shape(), DType::f32, Device::cpu(),
                                kernels::random_key(0, name), centre - spread, centre + spread);
  }
  return weights;
}

class DTUNets : public test::OnEachDevice {
 protected:
  static void expect_peer_logits(const StateDict& weights, const StateDict& values,
                                 const std::string& prefix) {
    for (const DType dtype : {DType::f32, DType::bf16}) {
      SCOPED_TRACE(prefix + " " + std::string(name_of(dtype)));
      Parameters parameters(weights, dtype, device());
      DTUNet network(parameters, architecture_of(weights));
      const std::vector<Variable> logits =
          network(test::as_images(values.at("input"), dtype, device()), Outputs::all);
      EXPECT_LT(relative_error(logits.at(0).value(), values.at(prefix + "/lumen_logits")),
                bound_for(dtype));
      EXPECT_LT(relative_error(logits.at(1).value(), values.at(prefix + "/centerline_logits")),
                bound_for(dtype));
    }
  }
};

TEST_P(DTUNets, MatchesThePeerAtWidth4) {
  expect_peer_logits(test::golden("dtunet4.weights"), test::golden("dtunet4.values"), "eval");
}

TEST_P(DTUNets, MatchesThePeerAtAnOddWidthAndWhereTheTunedKernelsRun) {
  for (const int width : {5, 16, 32})
    expect_peer_logits(weights_by_formula(width), test::golden("dtunet_widths"),
                       std::to_string(width));
}

TEST_P(DTUNets, ARecordedLumenOnlyRunGivesTheSameBits) {
  Parameters parameters(weights_by_formula(16), DType::bf16, device());
  DTUNet network(parameters, {.width = 16});
  const Tensor images = test::noise({2, 16, 8, 24, 1}, DType::bf16, device());
  kernels::Capture capture(device(), [&] { return network(images, Outputs::first)[0].value(); });
  for (int replay = 0; replay < 3; ++replay) {
    images.copy_from(test::noise(images.shape(), DType::bf16));
    EXPECT_EQ(relative_error(capture.replay(), network(images, Outputs::all)[0].value()), 0);
  }
}

// Gradients are compared in f64. A few of this batch's activations lie within fp32's rounding of
// zero, so the order of a sum decides their side of the leaky ReLU, and with it 0.2 % of the
// gradients before them. Each op's fp32 gradient is checked against its f64 one in tests/autograd.
TEST_P(DTUNets, OneTrainingStepMatchesThePeer) {
  test::expect_the_peers_step("dtunet4", DType::f64, device(), true);
  test::expect_the_peers_step("dtunet4", DType::f32, device(), false);
}

TEST_P(DTUNets, WithSettledNormsTrainingFollowsTheGradientOfInference) {
  const std::string name = "down_1.0.conv1.weight";
  StateDict weights = test::golden("dtunet4.weights");
  const Tensor images = test::noise({2, 8, 8, 8, 1}, DType::f64, device());
  const auto sum_of_logits = [&](Parameters& parameters) {
    return sum_to(DTUNet(parameters, {.width = 4})(images, Outputs::first)[0]);
  };
  Parameters learning(weights, DType::f64, device());
  learning.training = {.norms_settled = Tensor::from<float>({1}, {1}, device())};
  backward(sum_of_logits(learning));
  const std::string mean = "down_1.0.bn1.running_mean";
  EXPECT_EQ(relative_error(learning.state_dict().at(mean), weights.at(mean)), 0);

  weights[name] = kernels::convert(weights[name], DType::f64);
  const auto inferred_after = [&](double change) {
    weights[name].data<double>()[5] += change;
    Parameters parameters(weights, DType::f64, device());
    return test::values_of(sum_of_logits(parameters).value())[0];
  };
  const double above = inferred_after(1e-7);
  const double slope = (above - inferred_after(-2e-7)) / 2e-7;
  EXPECT_NEAR(test::values_of(learning.named_parameters().at(name).take_grad())[5], slope,
              1e-4 * std::abs(slope));
}

TEST_P(DTUNets, TheAblationsHaveFewerPartsAndAreRecognised) {
  using Kind = Architecture::Kind;
  const Tensor images = test::noise({1, 8, 8, 8, 1}, DType::f32, device());
  for (const auto& [kind, outputs] :
       {std::pair{Kind::dtunet, 2}, {Kind::no_fusion, 2}, {Kind::single_decoder, 1}}) {
    Parameters parameters(1, DType::f32, device());
    DTUNet network(parameters, {kind, 4});
    EXPECT_EQ(architecture_of(parameters.state_dict()), (Architecture{kind, 4}));
    const std::vector<Variable> all = network(images, Outputs::all);
    EXPECT_EQ(all.size(), outputs);
    EXPECT_EQ(relative_error(network(images, Outputs::first).at(0).value(), all[0].value()), 0);
  }
}

DTUNET_ON_EACH_DEVICE(DTUNets);

class NetworkOnGpu : public test::OnGpu {};

TEST_F(NetworkOnGpu, MatchesTheCpuOnWholeWindows) {
  const Tensor images = test::noise({2, 64, 64, 64, 1}, DType::f32);
  for (const int width : {16, 32}) {
    const StateDict weights = weights_by_formula(width);
    const auto logits = [&](DType dtype, Device on) {
      Parameters parameters(weights, dtype, on);
      return DTUNet(parameters, {.width = width})(kernels::convert(images, dtype).to(on),
                                                  Outputs::first)[0]
          .value();
    };
    const Tensor want = logits(DType::f32, Device::cpu());
    for (const DType dtype : {DType::f32, DType::bf16}) {
      EXPECT_LT(relative_error(logits(dtype, device()), want), bound_for(dtype)) << width;
    }
  }
}

TEST(DTUNet, HasThePapersSeventeenMillionParameters) {
  Parameters parameters(0, DType::f32, Device::cpu());
  const DTUNet network(parameters, {.width = 32});
  double count = 0;
  for (const auto& [name, tensor] : parameters.state_dict()) {
    if (name.find("running_") == std::string::npos) count += static_cast<double>(tensor.count());
  }
  EXPECT_NEAR(count, 17.05e6, 0.005e6);
}

TEST(DTUNet, RefusesASizeThatItCannotHalve) {
  Parameters parameters(0, DType::f32, Device::cpu());
  DTUNet network(parameters, {.width = 4});
  EXPECT_THAT(
      test::error_of([&] { network(test::noise({1, 8, 12, 8, 1}, DType::f32), Outputs::first); }),
      testing::HasSubstr("8x12x8"));
}

}  // namespace
}  // namespace dtunet::models
