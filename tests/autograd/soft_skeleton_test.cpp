#include "autograd/soft_skeleton.hpp"

#include <cmath>

#include <gmock/gmock.h>

#include "io/safetensors.hpp"
#include "kernels/runtime/capture.hpp"
#include "tests/support/numbers.hpp"
#include "tests/support/support.hpp"

namespace dtunet::autograd {
namespace {

using test::relative_error;
using testing::HasSubstr;

constexpr int kIterations = 10;

/// PyTorch's input and results, computed in f64.
class PeerValues {
 public:
  PeerValues(const std::string& name, Device device)
      : file_(io::read_safetensors(test::fixture(name + ".values.safetensors"))), device_(device) {}

  Tensor volume(const std::string& name) const {
    const Tensor& t = file_.tensors.at(name);
    return t.reshape({t.size(0), t.size(2), t.size(3), t.size(4), 1}).to(device_);
  }
  Tensor mask(const std::string& name) const {
    const std::vector<float> values = volume(name).to_vector<float>();
    return Tensor::from(std::vector<uint8_t>(values.begin(), values.end()), volume(name).shape(),
                        device_);
  }

  /// Our gradient at the peer's input, after checking the skeleton and the loss.
  Tensor checked_gradient() const {
    const Variable input = Variable::parameter(volume("input"));
    EXPECT_LT(relative_error(soft_skeleton(input, kIterations).value(), volume("skeleton")), 1e-6);
    const Variable loss = soft_cldice_loss(input, mask("lumen"), mask("centerline"), kIterations);
    EXPECT_NEAR(test::values_of(loss.value())[0], test::values_of(file_.tensors.at("loss"))[0],
                1e-6);
    backward(loss);
    return input.take_grad();
  }

 private:
  io::TensorFile file_;
  Device device_;
};

using SoftClDice = test::OnEachDevice;

TEST_P(SoftClDice, MatchesThePeer) {
  const PeerValues peer("soft_cldice10", device());
  EXPECT_LT(relative_error(peer.checked_gradient(), peer.volume("grad/input")), 1e-5);
}

// Rules for ties differ only in how they share a gradient among voxels of one value.
TEST_P(SoftClDice, GivesEachPlateauThePeersTotal) {
  const PeerValues peer("soft_plateaus", device());
  const std::vector<double> input = test::values_of(peer.volume("input"));
  const auto totals = [&](const Tensor& gradient) {
    const std::vector<double> values = test::values_of(gradient);
    std::vector<double> sums(65);
    for (size_t i = 0; i < input.size(); ++i) sums.at(std::lround(64 * input[i])) += values[i];
    return sums;
  };
  EXPECT_LT(relative_error(totals(peer.checked_gradient()), totals(peer.volume("grad/input"))),
            1e-5);
}

TEST_P(SoftClDice, ReplaysToTheSameBits) {
  const PeerValues peer("soft_cldice10", device());
  const Tensor lumen = peer.mask("lumen");
  const Tensor centerline = peer.mask("centerline");
  const Tensor input = Tensor::zeros(lumen.shape(), DType::f32, device());
  const auto step = [&] {
    const Variable probability = Variable::parameter(input);
    backward(soft_cldice_loss(probability, lumen, centerline, kIterations));
    return probability.take_grad();
  };
  kernels::Capture capture(device(), step);
  EXPECT_EQ(test::values_of(capture.replay()), test::values_of(step()));
  input.copy_from(peer.volume("input"));
  EXPECT_EQ(test::values_of(capture.replay()), test::values_of(step()));
}

TEST_P(SoftClDice, KeepsMemoryOnlyForAGradient) {
  const Tensor input = Tensor::zeros({1, 256, 8, 8, 1}, DType::f32, device());
  const auto kept_by_voxel = [&](const Variable& probability) {
    const int64_t before = allocated_bytes(device());
    const Variable skeleton = soft_skeleton(probability, kIterations);
    return (allocated_bytes(device()) - before - skeleton.value().bytes()) / input.count();
  };
  EXPECT_EQ(kept_by_voxel(Variable::parameter(input)), 5 * kIterations + 10);
  EXPECT_EQ(kept_by_voxel(input), 0);
  const NoGrad scope;
  EXPECT_EQ(kept_by_voxel(Variable::parameter(input)), 0);
}

TEST(SoftClDiceErrors, NameTheValue) {
  const Shape shape{1, 1, 1, 2, 1};
  const Tensor mask = Tensor::zeros(shape, DType::u8);
  const Tensor logits = Tensor::from(std::vector{0.5F, 1.25F}, shape);
  EXPECT_THAT(test::error_of([&] { soft_skeleton(logits, 1); }), HasSubstr("1.25"));
  EXPECT_THAT(test::error_of([&] {
                soft_cldice_loss(Tensor::zeros({1, 1, 1, 3, 1}, DType::f32), mask, mask, 1);
              }),
              HasSubstr("[1, 1, 1, 2, 1]"));
}

DTUNET_ON_EACH_DEVICE(SoftClDice);

}  // namespace
}  // namespace dtunet::autograd
