#include <gmock/gmock.h>

#include "autograd/arithmetic.hpp"
#include "autograd/convolution.hpp"
#include "kernels/launch.hpp"
#include "tests/support/numbers.hpp"
#include "tests/support/support.hpp"

namespace dtunet::autograd {
namespace {

using testing::HasSubstr;

Variable scalar(double value) { return Variable::parameter(Tensor::from<double>({value}, {})); }
double gradient_of(const Variable& x) { return x.take_gradient().to_vector<double>().at(0); }

TEST(Tape, AValueUsedTwiceGetsTheSum) {
  const Variable x = scalar(3);
  const Variable square = x * x;
  backward(square * square + square);
  EXPECT_EQ(gradient_of(x), 4 * 27 + 2 * 3);
}

TEST(Tape, GradientsAddUpUntilTheyAreTaken) {
  const Variable x = scalar(3);
  backward(x * x);
  backward(affine(x, 10, 0));
  EXPECT_EQ(gradient_of(x), 16);
  EXPECT_FALSE(x.take_gradient().defined());
}

TEST(Tape, ASecondBackwardFailsAndChangesNothing) {
  const Variable x = scalar(3);
  const Variable square = x * x;
  backward(square);
  EXPECT_THAT(test::error_of([&] { backward(square); }), HasSubstr("compute it again"));
  EXPECT_THAT(test::error_of([&] { backward(square + x); }), HasSubstr("compute it again"));
  EXPECT_EQ(gradient_of(x), 6);
}

TEST(Tape, NeedsOneNumberThatDependsOnAParameter) {
  const Variable x = Variable::parameter(test::noise({2}, DType::f64));
  EXPECT_THAT(test::error_of([&] { backward(x * x); }), HasSubstr("[2]"));
  {
    const NoGradient scope;
    EXPECT_THAT(test::error_of([&] { backward(sum_to(x)); }), HasSubstr("constant"));
  }
  EXPECT_TRUE(sum_to(x).needs_gradient());
}

TEST(Tape, AChainOf100000OpsOverflowsNoStack) {
  const int threads = cpu_threads();
  set_cpu_threads(1);
  const Variable x = scalar(1);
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
        convolve({Variable::parameter(test::noise({1, 2, 2, 2, 2}, DType::f64))},
                 frozen ? weight : Variable::parameter(weight), {}, kernels::Sampling::same));
    std::vector<kernels::Launch> log;
    const kernels::LaunchScope held_back(&log);
    backward(loss);
    return log.size();
  };
  EXPECT_LT(launches(true), launches(false));
}

}  // namespace
}  // namespace dtunet::autograd
