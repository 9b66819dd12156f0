#include <cmath>

#include <gmock/gmock.h>

#include "autograd/autograd.hpp"
#include "kernels/runtime/launch.hpp"
#include "tests/support/numbers.hpp"
#include "tests/support/support.hpp"

namespace dtunet::autograd {
namespace {

using testing::HasSubstr;

Variable number(double value) { return Variable::parameter(scalar(value)); }
double gradient_of(const Variable& x) { return item(x.take_grad()); }

TEST(Tape, AValueUsedTwiceGetsTheSum) {
  const Variable x = number(3);
  const Variable square = x * x;
  backward(square * square + square);
  EXPECT_EQ(gradient_of(x), 4 * 27 + 2 * 3);
}

TEST(Tape, GradientsAddUpUntilTheyAreTaken) {
  const Variable x = number(3);
  backward(x * x);
  backward(affine(x, 10, 0));
  EXPECT_EQ(gradient_of(x), 16);
  EXPECT_FALSE(x.take_grad().defined());
}

TEST(Tape, ASecondBackwardFailsAndChangesNothing) {
  const Variable x = number(3);
  const Variable square = x * x;
  backward(square);
  EXPECT_THAT(test::error_of([&] { backward(square); }), HasSubstr("compute it again"));
  EXPECT_THAT(test::error_of([&] { backward(square + x); }), HasSubstr("compute it again"));
  EXPECT_EQ(gradient_of(x), 6);
}

TEST(Tape, PassesOverOpsThatNoGradientReaches) {
  const Variable x = number(3);
  const Variable square = x * x;
  backward(record("stop", square.value(), {square}, [](const Tensor&, Inputs&) {}) * x);
  EXPECT_EQ(gradient_of(x), 9);
}

TEST(Tape, NeedsOneNumberThatDependsOnAParameter) {
  const Variable x = Variable::parameter(test::noise({2}, DType::f64));
  EXPECT_THAT(test::error_of([&] { backward(x * x); }), HasSubstr("[2]"));
  {
    const NoGrad scope;
    EXPECT_THAT(test::error_of([&] { backward(sum_to(x)); }), HasSubstr("constant"));
  }
  EXPECT_TRUE(sum_to(x).requires_grad());
}

TEST(Tape, AChainOf100000OpsOverflowsNoStack) {
  const int threads = cpu_threads();
  set_cpu_threads(1);
  const Variable x = number(1);
  for (const bool walked : {false, true}) {
    Variable y = x;
    for (int i = 0; i < 100000; ++i) y = y + x;
    if (walked) backward(y);
  }
  EXPECT_EQ(gradient_of(x), 100001);
  set_cpu_threads(threads);
}

TEST(Tape, TensorsAreFreedAsBackwardPassesThem) {
  const Variable x = Variable::parameter(test::noise({1000}, DType::f64));
  const int64_t bytes = x.value().bytes();
  const int64_t before = allocated_bytes(Device::cpu());
  int64_t at_the_first_op = 0;
  Variable y = record("probe", x.value(), {x}, [&](const Tensor& dy, Inputs& inputs) {
    at_the_first_op = allocated_bytes(Device::cpu()) - before;
    inputs.add(0, dy);
  });
  for (int i = 0; i < 20; ++i) y = sigmoid(affine(y, 2, 0));
  y = sum_to(y);
  EXPECT_EQ((allocated_bytes(Device::cpu()) - before) / bytes,
            20);  // only the sigmoids keep theirs
  backward(y);
  EXPECT_EQ(at_the_first_op / bytes, 1);
}

TEST(Tape, AFrozenWeightCostsNoGradient) {
  const auto launches = [](bool frozen) {
    const Tensor weight = test::noise({2, 2, 3, 3, 3}, DType::f64);
    const Variable loss = sum_to(
        conv3d({Variable::parameter(test::noise({1, 2, 2, 2, 2}, DType::f64))},
               frozen ? weight : Variable::parameter(weight), {}, kernels::ConvMode::stride1));
    std::vector<kernels::Launch> log;
    const kernels::LaunchScope held_back(&log);
    backward(loss);
    return log.size();
  };
  EXPECT_LT(launches(true), launches(false));
}

TEST(Tape, StartsFromAGivenGradient) {
  const Variable x = Variable::parameter(Tensor::from<double>({1, 2}, {2}));
  EXPECT_THAT(test::error_of([&] { backward(x * x, scalar(1)); }), HasSubstr("[2]"));
  backward(x * x, Tensor::from<double>({10, 100}, {2}));
  EXPECT_EQ(printed(x.grad()), "[20, 400]");
  EXPECT_EQ(printed(x.take_grad()), "[20, 400]");
  EXPECT_THAT(test::error_of([&] { item(x.grad()); }), HasSubstr("no tensor"));
}

TEST(Tape, IsDrawnWithNamesAndShapes) {
  const Variable x = Variable::parameter(uniform({2, 3}, 1), "a\"b\\N&lt;\né");
  const Variable loss = sum_to(x * x + scalar(1));
  EXPECT_EQ(to_dot(loss), R"(digraph tape {
  rankdir=LR;
  0 [shape=oval, label="a\"b\\N&amp;lt; é\n[2, 3]"];
  1 [shape=box, label="multiply\n[2, 3]"];
  0 -> 1;
  0 -> 1;
  2 [shape=box, label="add\n[2, 3]"];
  1 -> 2;
  3 [shape=box, label="sum_to\n[]"];
  2 -> 3;
}
)");
  EXPECT_TRUE(tape_of(scalar(1)).empty());
  backward(loss);
  EXPECT_THAT(test::error_of([&] { to_dot(loss); }), HasSubstr("compute it again"));
}

TEST(Values, MixWithNumbers) {
  const Variable x = scalar(4);
  EXPECT_EQ(fmt::format("{} {} {} {}", x + 1, x - 1, x * 3, x / 8), "5 3 12 0.5");
  EXPECT_EQ(fmt::format("{} {} {} {} {}", 1 + x, 1 - x, 3 * x, 8 / x, -x), "5 -3 12 2 -4");
}

TEST(Values, ArePrintedReadAndCompared) {
  const Tensor square = Tensor::from<float>({1, 2.5, 3, -4}, {2, 2});
  EXPECT_EQ(fmt::format("{}", square), "[[1, 2.5], [3, -4]]");
  EXPECT_EQ(printed(Tensor::from<uint8_t>({0, 1, 2, 3, 4, 5, 6, 7, 8, 9}, {10})),
            "[0, 1, 2, 3, ..., 6, 7, 8, 9]");
  EXPECT_EQ(printed(Tensor::zeros({2, 0}, DType::f32)), "[[], []]");
  EXPECT_THAT(test::error_of([&] { item(square); }), HasSubstr("[2, 2]"));
  EXPECT_EQ(largest_difference(square, 2 * square), 4);
  EXPECT_TRUE(std::isnan(largest_difference(square, Tensor::from<float>({NAN, 0, 0, 0}, {2, 2}))));
  EXPECT_THAT(test::error_of([&] { largest_difference(square, square.reshape({4})); }),
              HasSubstr("[4]"));
}

class CheckGradients : public test::OnEachDevice {
 protected:
  /// Of `a + 2 b`, whose backward gives b `wrong(dy)`.
  static std::string error_with(const std::function<Variable(const Tensor&)>& wrong) {
    const Function op = [&](const std::vector<Variable>& x) {
      return x[0] + record("twice", (2 * x[1].value()).value(), {x[1]},
                           [&](const Tensor& dy, Inputs& to) { to.add(0, wrong(dy).value()); });
    };
    return test::error_of([&] { check_gradients(op, {noise(1), noise(2)}); });
  }
  static Tensor noise(uint64_t seed) { return uniform({2, 3}, seed, DType::f32, device()); }
};

TEST_P(CheckGradients, FindsAWrongBackward) {
  const auto wrong = HasSubstr("argument 1: at element");
  EXPECT_THAT(error_with([](const Tensor& dy) { return 2.001 * dy; }), wrong);
  EXPECT_THAT(error_with([](const Tensor& dy) { return 0 * dy + 2; }), wrong);
  EXPECT_THAT(error_with([](const Tensor& dy) { return NAN * dy; }), wrong);
  EXPECT_THAT(error_with([](const Tensor& /*dy*/) { return Tensor(); }), wrong);
  EXPECT_THAT(error_with([](const Tensor& dy) { return 2 * dy.reshape({6}); }), HasSubstr("[6]"));
}

TEST_P(CheckGradients, PassesGradientsThatAreTrulyZero) {
  const Function op = [](const std::vector<Variable>& x) { return (x[0] + x[1]) * 3 - 3 * x[1]; };
  EXPECT_LT(check_gradients(op, {noise(1), noise(2), noise(3)}), 1e-7);
}

TEST_P(CheckGradients, NeedsF64) {
  const Function op = [](const std::vector<Variable>& x) { return convert(x[0], DType::f32); };
  EXPECT_THAT(test::error_of([&] { check_gradients(op, {noise(1)}); }), HasSubstr("in f64"));
}

DTUNET_ON_EACH_DEVICE(CheckGradients);

}  // namespace
}  // namespace dtunet::autograd
