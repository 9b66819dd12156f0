#include "train/train_step.hpp"

#include <cmath>

#include <gmock/gmock.h>

#include "tests/models/golden.hpp"
#include "tests/support/numbers.hpp"

namespace dtunet::train {
namespace {

using layers::StateDict;
using models::Target;
using test::values_of;
using Kind = models::Architecture::Kind;

std::vector<double> losses_of(TrainStep& train_step, int64_t first, int64_t end) {
  std::vector<double> losses;
  for (int64_t step = first; step < end; ++step)
    losses.push_back(values_of(train_step.step(step))[0]);
  return losses;
}

class Learning : public test::OnEachDevice {
 protected:
  TrainStepOptions options{.architecture = {.width = 4}};
  StateDict start = test::golden("dtunet4.weights");
};

TEST_P(Learning, FollowsThePeersLossCurveFromTheSameStart) {
  const std::vector<double> want = values_of(test::golden("dtunet4.curve").at("losses"));
  ASSERT_LT(want.back(), want.front() - 0.05);
  for (const DType dtype : {DType::f32, DType::bf16}) {
    TrainStep train_step(options, start, test::golden_batch(dtype, device()));
    EXPECT_THAT(losses_of(train_step, 0, std::ssize(want)),
                testing::Pointwise(testing::DoubleNear(dtype == DType::f32 ? 1e-3 : 5e-3), want));
  }
}

TEST_P(Learning, ItsStateContinuesARunBitForBit) {
  options.architecture.width = 8;
  start = initial_weights(options.architecture, 5);
  const Batch batch = test::golden_batch(DType::bf16, device());
  TrainStep unbroken(options, start, batch);
  losses_of(unbroken, 0, 2);
  TrainStep resumed(options, unbroken.weights(), batch);
  resumed.restore_optimizer(unbroken.optimizer_state());
  EXPECT_EQ(losses_of(resumed, 2, 5), losses_of(unbroken, 2, 5));
  EXPECT_EQ(io::encode_safetensors({resumed.weights(), {}}),
            io::encode_safetensors({unbroken.weights(), {}}));
}

TEST_P(Learning, FrozenParametersAndTheCallersWeightsStayAsTheyAre) {
  options.frozen = {"down_", "out2"};
  TrainStep train_step(options, start, test::golden_batch(DType::f32, device()));
  losses_of(train_step, 0, 2);
  const StateDict original = test::golden("dtunet4.weights");
  for (const auto& [name, tensor] : train_step.weights()) {
    const bool frozen = (name.starts_with("down_") || name.starts_with("out2")) &&
                        name.find("running_") == std::string::npos;
    EXPECT_EQ(values_of(tensor) == values_of(original.at(name)), frozen) << name;
    EXPECT_EQ(values_of(start.at(name)), values_of(original.at(name))) << name;
  }
  options.frozen = {""};
  EXPECT_THAT(
      test::error_of([&] { TrainStep(options, start, test::golden_batch(DType::f32, device())); }),
      testing::HasSubstr("nothing to train"));
}

TEST_P(Learning, EveryAblationLowersItsLoss) {
  for (const auto& [kind, target] : {std::pair{Kind::no_fusion, Target::lumen},
                                     {Kind::single_decoder, Target::lumen},
                                     {Kind::single_decoder, Target::centerline},
                                     {Kind::single_decoder, Target::heatmap}}) {
    options.architecture.kind = kind;
    options.criterion.target = target;
    TrainStep train_step(options, initial_weights(options.architecture, 1),
                         test::golden_batch(DType::f32, device()));
    const std::vector<double> losses = losses_of(train_step, 0, 6);
    EXPECT_TRUE(std::is_sorted(losses.rbegin(), losses.rend()) && losses.back() < losses.front())
        << name_of(target);
  }
}

DTUNET_ON_EACH_DEVICE(Learning);

}  // namespace
}  // namespace dtunet::train
