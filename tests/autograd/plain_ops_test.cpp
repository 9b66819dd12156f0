// The values of the general ops, against loops over their definitions.

#include <cmath>

#include <gmock/gmock.h>

#include "autograd/autograd.hpp"
#include "tensor/error.hpp"
#include "tests/support/numbers.hpp"
#include "tests/support/support.hpp"

namespace dtunet::autograd {
namespace {

/// Every product of an input voxel, a tap and a pair of channels, for one sample.
std::vector<double> by_definition(const Tensor& x, const Tensor& weight, const Size3& stride,
                                  bool transposes, const Shape& shape) {
  const std::vector<double> inputs = elements(x);
  const std::vector<double> weights = elements(weight);
  const Shape& small = transposes ? x.shape() : shape;
  const Shape& large = transposes ? shape : x.shape();
  const int64_t taps = weight.count() / small[4] / large[4];
  std::vector<double> y(element_count(shape));
  for (int64_t voxel = 0; voxel < element_count(small) / small[4]; ++voxel) {
    for (int64_t tap = 0; tap < taps; ++tap) {
      int64_t other = 0;
      bool inside = true;
      for (int64_t axis = 0, voxels = element_count(small) / small[4], left = taps; axis < 3;
           ++axis) {
        const int64_t kernel = weight.size(static_cast<int>(2 + axis));
        voxels /= small[1 + axis];
        left /= kernel;
        const int64_t at = voxel / voxels % small[1 + axis] * stride[axis] + tap / left % kernel -
                           (kernel == 3 ? 1 : 0);
        inside = inside && at >= 0 && at < large[1 + axis];
        other = other * large[1 + axis] + at;
      }
      for (int64_t pair = 0; inside && pair < small[4] * large[4]; ++pair) {
        const int64_t here = voxel * small[4] + pair / large[4];
        const int64_t there = other * large[4] + pair % large[4];
        y[transposes ? there : here] +=
            inputs[transposes ? here : there] * weights[pair * taps + tap];
      }
    }
  }
  return y;
}

class PlainOps : public test::OnEachDevice {
 protected:
  static Tensor random(const Shape& shape, uint64_t seed) {
    return uniform(shape, seed, DType::f32, device());
  }
};

TEST_P(PlainOps, Conv3dTakesEveryKernelAndStride) {
  for (const Shape& shape : {Shape{1, 4, 6, 8, 3}, Shape{1, 3, 5, 4, 3}}) {
    for (int choice = 0; choice < 64; ++choice) {
      const auto bit = [=](int place) { return int64_t{choice >> place & 1}; };
      const Size3 stride{1 + bit(0), 1 + bit(1), 1 + bit(2)};
      const Tensor x = random(shape, 1);
      const Tensor weight = random({2, 3, 1 + 2 * bit(3), 1 + 2 * bit(4), 1 + 2 * bit(5)}, 2);
      const Tensor y = conv3d(x, weight, {}, stride).value();
      for (int axis = 0; axis < 3; ++axis)
        ASSERT_EQ(y.size(1 + axis), (shape[1 + axis] - 1) / stride[axis] + 1);
      const Tensor want =
          Tensor::from(by_definition(x, weight, stride, false, y.shape()), y.shape());
      EXPECT_LT(test::relative_error(y, want), 1e-5) << choice;
    }
  }
  EXPECT_THROW(conv3d(random({1, 4, 4, 4, 1}, 1), random({1, 1, 5, 5, 5}, 2)), Error);
}

TEST_P(PlainOps, ConvTranspose3dTakesAKernelOfItsStrideOrOfThree) {
  for (const auto& [kernel, stride] : {std::pair{Size3{2, 2, 2}, Size3{2, 2, 2}},
                                       {{1, 2, 2}, {1, 2, 2}},
                                       {{3, 3, 3}, {2, 2, 2}}}) {
    const Tensor x = random({1, 2, 3, 4, 3}, 1);
    const Tensor weight = random({3, 2, kernel[0], kernel[1], kernel[2]}, 2);
    const Tensor y = conv_transpose3d(x, weight, {}, stride).value();
    ASSERT_EQ(y.shape(), (Shape{1, 2 * stride[0], 3 * stride[1], 4 * stride[2], 2}));
    const Tensor want = Tensor::from(by_definition(x, weight, stride, true, y.shape()), y.shape());
    EXPECT_LT(test::relative_error(y, want), 1e-5);
  }
}

TEST_P(PlainOps, MoveElementsAsNumPyDoes) {
  const Tensor x = Tensor::from<float>({0, 1, 2, 3, 4, 5}, {2, 3}, device());
  EXPECT_EQ(printed(permute(x, {1, 0})), "[[0, 3], [1, 4], [2, 5]]");
  EXPECT_EQ(printed(slice(x, -1, 0, 3, 2)), "[[0, 2], [3, 5]]");
  EXPECT_EQ(printed(pad(x, 0, 1, 0)), "[[0, 0, 0], [0, 1, 2], [3, 4, 5]]");
  EXPECT_THROW(permute(x, {1, 1}), Error);
  EXPECT_THROW(slice(x, 1, 2, 4), Error);
}

TEST_P(PlainOps, ALongSumHasEveryTermOnce) {
  const Tensor x = uniform({70'001, 2}, 1, DType::f64, device());
  std::array<double, 2> want{};
  for (size_t i = 0; const double value : elements(x)) want[i++ % 2] += value;
  EXPECT_THAT(elements(sum_to(x, {2})), testing::Pointwise(testing::DoubleNear(1e-9), want));
  EXPECT_NEAR(item(mean(x)), (want[0] + want[1]) / 140'002, 1e-12);
}

TEST_P(PlainOps, CrossEntropyTakesHugeLogitsAndNoLabelBeyondTheClasses) {
  const Tensor logits = Tensor::from<float>({1000, 0, -1000}, {1, 3}, device());
  const auto loss_of = [&](uint8_t label) {
    return item(cross_entropy(logits, Tensor::from<uint8_t>({label}, {1, 1}, device())));
  };
  EXPECT_EQ(loss_of(0), 0);
  EXPECT_EQ(loss_of(2), 2000);
  EXPECT_TRUE(std::isnan(loss_of(3)));
}

DTUNET_ON_EACH_DEVICE(PlainOps);

TEST(Tape, RefusesAGradientOfAnotherShape) {
  const Variable x = Variable::parameter(uniform({3}, 1));
  const auto wrong = [](const Tensor& dy, Inputs& inputs) { inputs.add(0, dy); };
  EXPECT_THROW(backward(record("wrong", scalar(0), {x}, wrong)), Error);
}

}  // namespace
}  // namespace dtunet::autograd
