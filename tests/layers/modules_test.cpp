#include <cmath>

#include <gmock/gmock.h>

#include "layers/convolution.hpp"
#include "models/nn.hpp"
#include "tests/support/numbers.hpp"
#include "tests/support/support.hpp"

namespace dtunet::nn {
namespace {

class Optimizers : public test::OnEachDevice {
 protected:
  static Variable number(float value) {
    return Variable::parameter(Tensor::from<float>({value}, {1}, device()));
  }
  static constexpr OptimizerOptions kPlainSgd{OptimizerOptions::Method::sgd, 1, 0, 0};
};

TEST_P(Optimizers, AdamFollowsItsFormulaInACapturedStep) {
  const Variable w = number(2);
  const Optimizer adam({{"w", w}}, {.lr = 0.5, .weight_decay = 0.1});
  Capture captured(device(), [&] {
    backward(w * w * w);
    adam.step();
    return w.value();
  });
  double weight = 2;
  double first = 0;
  double second = 0;
  for (int step = 1; step <= 5; ++step) {
    const double gradient = 3 * weight * weight + 0.1 * weight;
    first = 0.9 * first + 0.1 * gradient;
    second = 0.999 * second + 0.001 * gradient * gradient;
    weight -= 0.5 * first / (1 - std::pow(0.9, step)) /
              (std::sqrt(second / (1 - std::pow(0.999, step))) + 1e-8);
    EXPECT_NEAR(item(captured.replay()), weight, 1e-5);
  }
}

TEST_P(Optimizers, AParameterWithNoGradientDoesNotGetItsLastOneAgain) {
  const Variable a = number(0);
  const Variable b = number(0);
  const Optimizer sgd({{"a", a}, {"b", b}}, kPlainSgd);
  backward(a + b);
  sgd.step();
  backward(a * 1);
  sgd.step();
  EXPECT_EQ(item(a), -2);
  EXPECT_EQ(item(b), -1);
  EXPECT_THROW(sgd.step(), Error);
  EXPECT_THROW(Optimizer({{"a", a}}, kPlainSgd), Error);
}

TEST_P(Optimizers, TheLearningRateStaysZeroAfterItsDecay) {
  const Variable w = number(0);
  OptimizerOptions options = kPlainSgd;
  options.decay_steps = 2;
  const Optimizer sgd({{"w", w}}, options);
  for (int step = 0; step < 5; ++step) {
    backward(w * 1);
    sgd.step();
  }
  EXPECT_EQ(item(w), -1.5);
}

DTUNET_ON_EACH_DEVICE(Optimizers);

struct SmallNet : Module {
  using Module::Module;
  Convolution fused{*this, "fused", {.inputs = 2, .outputs = 8, .norm = {{"bn", 0.1F}}}};
  InstanceNorm3d norm{*this, "norm", 8};
  Linear head{*this, "head", 8, 3};

  Variable operator()(const Variable& x) { return head(norm(fused({x}))); }
};

class Modules : public test::OnEachDevice {
 protected:
  static Tensor input() { return uniform({2, 4, 4, 4, 2}, 1, DType::f32, device()); }
};

TEST_P(Modules, BatchNormKeepsItsStatisticsInEvalMode) {
  Module module(0, device());
  const BatchNorm3d norm(module, "norm", 2);
  const Variable shifted = input() + 5;
  EXPECT_NEAR(item(mean(norm(shifted))), 0, 1e-5);
  const Tensor running = module.state_dict().at("norm.running_mean");
  EXPECT_NEAR(item(mean(running)), 0.1 * item(mean(shifted)), 1e-5);

  module.eval();
  const Variable want =
      (shifted - running) * power(module.state_dict().at("norm.running_var") + 1e-5, -0.5);
  for (int call = 0; call < 2; ++call) EXPECT_LT(largest_difference(norm(shifted), want), 1e-4);
}

TEST_P(Modules, EvalModeFollowsTheOptimizerAndTheStateDictMovesANetwork) {
  SmallNet net(0, device());
  const Optimizer adam(net.named_parameters(), {.lr = 0.1});
  net.eval();
  const Tensor before = net(input()).value();
  net.train();
  backward(sum_to(power(net(input()), 2)));
  adam.step();
  net.eval();
  const Tensor after = net(input()).value();
  EXPECT_GT(largest_difference(before, after), 0.1);

  const test::TempFolder folder;
  save_file(net.state_dict(), folder / "net.safetensors");
  SmallNet other(1, device());
  other.eval();
  StateDict state = load_file(folder / "net.safetensors");
  other.load_state_dict(state);
  EXPECT_EQ(largest_difference(other(input()), after), 0);
  state["stray"] = scalar(0);
  EXPECT_THROW(other.load_state_dict(state), Error);
  EXPECT_THROW(other.load_state_dict({}), Error);
}

TEST_P(Modules, AnInferenceNetworkCannotBeChangedAndNamesCannotClash) {
  const SmallNet net(0, device());
  Parameters frozen(net.state_dict(), DType::f32, device());
  const Linear head(frozen, "head", 8, 3);
  EXPECT_NE(frozen.state_dict().at("head.bias").raw(), net.state_dict().at("head.bias").raw());
  EXPECT_THROW(frozen.load_state_dict(frozen.state_dict()), Error);
  EXPECT_THROW(frozen.train(), Error);
  EXPECT_THROW(Linear(frozen, "head", 8, 3), Error);
}

DTUNET_ON_EACH_DEVICE(Modules);

}  // namespace
}  // namespace dtunet::nn
