#include "models/cascade.hpp"

#include <gmock/gmock.h>

#include "autograd/arithmetic.hpp"
#include "kernels/runtime/capture.hpp"
#include "tests/models/peer_step.hpp"

namespace dtunet::models {
namespace {

using layers::Parameters;
using test::relative_error;
using testing::HasSubstr;

constexpr Architecture kCascade{Architecture::Kind::cascade, 4};

class Cascades : public test::OnEachDevice {
 protected:
  layers::StateDict weights = test::golden("cascade4.weights");
  layers::StateDict want = test::golden("cascade4.values");
};

TEST_P(Cascades, InferenceMatchesThePeer) {
  for (const DType dtype : {DType::f32, DType::bf16}) {
    Parameters parameters(weights, dtype, device());
    const auto logits = make_network(parameters, architecture_of(weights))(
        test::as_images(want.at("input"), dtype, device()), Outputs::all);
    const double bound = dtype == DType::bf16 ? 3e-2 : 1e-4;
    EXPECT_LT(relative_error(logits.at(0).value(), want.at("eval/lumen_logits")), bound);
    EXPECT_LT(relative_error(logits.at(1).value(), want.at("eval/centerline_logits")), bound);
  }
}

TEST_P(Cascades, OneTrainingStepMatchesThePeer) {
  test::expect_the_peers_step("cascade4", DType::f64, device(), true);
  test::expect_the_peers_step("cascade4", DType::f32, device(), false);
}

TEST_P(Cascades, AFrozenNetworkPassesTheGradientOnAndComputesNoneForItsWeights) {
  const train::Batch batch = test::golden_batch(DType::f64, device(), "cascade4");
  const auto weight_gradients = [&](const std::vector<std::string>& frozen) {
    Parameters parameters(weights, DType::f64, device());
    parameters.training = {frozen};
    Cascade network(parameters, kCascade);
    const std::string first = Cascade::kSegmentation + "conv1.conv1.conv.weight";
    kernels::Capture step(device(), [&] {
      const auto logits = network(batch.image, Outputs::all);
      backward(autograd::topology_aware_loss(logits[0], logits[1], batch.lumen, batch.centerline,
                                             {}, 0.2));
      for (const auto& [name, parameter] : parameters.named_parameters()) {
        if (name != first) parameter.take_grad();
      }
      return parameters.named_parameters().at(first).take_grad();
    });
    EXPECT_LT(relative_error(step.replay(), want.at("grad/" + first)), 1e-4);
    return std::ranges::count_if(step.launches(), [](const kernels::Launch& launch) {
      return launch.info.name.find("weight gradient") != std::string::npos;
    });
  };
  const auto frozen = weight_gradients({Cascade::kSkeleton});
  EXPECT_GT(frozen, 0);
  EXPECT_LE(2 * frozen, weight_gradients({}));
}

TEST_P(Cascades, TheSkeletonNetworkIsFedAsTheModelSays) {
  const Variable image = test::as_images(want.at("input"), DType::f32, device());
  const Variable logits = test::as_images(want.at("eval/lumen_logits"), DType::f32, device());
  Parameters parameters(weights, DType::f32, device());
  UNet second(parameters, Cascade::kSkeleton, 2, 4);
  for (const auto& [input, expected] :
       {std::pair{SkeletonInput::image_logits, second({image, logits})},
        {SkeletonInput::probability_image, second({sigmoid(logits), image})}}) {
    Parameters own(weights, DType::f32, device());
    Cascade network(own, {kCascade.kind, 4, input});
    EXPECT_LT(relative_error(network(image, Outputs::all)[1].value(), expected.value()), 1e-4);
  }
}

DTUNET_ON_EACH_DEVICE(Cascades);

TEST(Cascade, RefusesASizeThatItCannotHalve) {
  for (const auto kind : {Architecture::Kind::unet, Architecture::Kind::cascade}) {
    Parameters parameters(0, DType::f32, Device::cpu());
    const Network network = make_network(parameters, {kind, 4});
    EXPECT_THAT(
        test::error_of([&] { network(test::noise({1, 8, 8, 20, 1}, DType::f32), Outputs::all); }),
        HasSubstr("8x8x20"));
  }
}

}  // namespace
}  // namespace dtunet::models
