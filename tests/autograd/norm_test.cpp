#include "autograd/norm.hpp"

#include "kernels/nn/elementwise.hpp"
#include "kernels/nn/norm.hpp"
#include "tests/support/numbers.hpp"
#include "tests/support/support.hpp"

namespace dtunet::autograd {
namespace {

class Norms : public test::OnEachDevice {};

// Enough planes for a convolution to leave its moments in hundreds of pieces.
TEST_P(Norms, InstanceNormTakesAConvolutionsMoments) {
  const Measured y = conv3d_with_moments({test::noise({2, 150, 4, 8, 8}, DType::bf16, device())},
                                         test::noise({8, 8, 3, 3, 3}, DType::f32, device()), {},
                                         kernels::ConvMode::stride1);
  const InstanceNorm norm{test::noise({8}, DType::f32, device()),
                          test::noise({8}, DType::f32, device())};
  const Measured read_back{y.values, kernels::moments_of(y.values.value())};
  EXPECT_LT(test::relative_error(instance_norm(y, norm, 0.25F).value(),
                                 instance_norm(read_back, norm, 0.25F).value()),
            1e-3);
}

TEST_P(Norms, KeepACheckerboardOf512InHalfPrecision) {
  std::vector<float> board(64);
  for (int i = 0; i < 64; ++i) board[i] = (i + i / 4 + i / 16) % 2 == 0 ? 512 : -512;
  const auto one = [](float value) { return Tensor::from<float>({value}, {1}, device()); };
  const Tensor x = kernels::convert(Tensor::from(board, {1, 4, 4, 4, 1}, device()), DType::bf16);
  for (const Variable& y : {batch_norm(x, {one(1), one(0), one(0), one(1)}, 1),
                            instance_norm({x, kernels::moments_of(x)}, {one(1), one(0)}, 1)})
    EXPECT_EQ(test::values_of(y.value()), test::values_of(kernels::affine(x, 1.0 / 512, 0)));
}

DTUNET_ON_EACH_DEVICE(Norms);

}  // namespace
}  // namespace dtunet::autograd
