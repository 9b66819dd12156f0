// Two convolutions learn to find a synthetic vessel in noise that defeats a threshold.

#include <cmath>

#include "autograd/autograd.hpp"
#include "expect.hpp"
#include "kernels/volume/maps.hpp"

using namespace dtunet;
using namespace dtunet::autograd;
using kernels::ConvMode;

constexpr int kSide = 16;
constexpr int kChannels = 8;

struct Example {
  Tensor image;  // 1 in the vessel and 0 around it, plus noise from -1 to 1
  Tensor lumen;
};

/// A straight vessel, whose place and slant depend on the seed.
Example example(uint64_t seed) {
  const std::vector<double> line = elements(uniform({4}, 2 * seed));
  std::vector<float> inside;
  for (int z = -kSide / 2; z < kSide / 2; ++z) {
    for (int y = -kSide / 2; y < kSide / 2; ++y) {
      for (int x = -kSide / 2; x < kSide / 2; ++x) {
        const double distance =
            std::hypot(y - 3 * line[0] - z * line[1] / 2, x - 3 * line[2] - z * line[3] / 2);
        inside.push_back(distance < 3 ? 1 : 0);
      }
    }
  }
  const Tensor clean = Tensor::from(inside, {1, kSide, kSide, kSide, 1});
  return {(clean + uniform(clean.shape(), 2 * seed + 1, DType::f32)).value(),
          kernels::threshold(clean, 0.5F)};
}

Variable small_weights(const Shape& shape, uint64_t seed) {
  return Variable::parameter((0.1 * uniform(shape, seed, DType::f32)).value());
}

Variable network(const std::vector<Variable>& weights, const Tensor& image) {
  const Variable hidden = conv3d({image}, weights[0], weights[1], ConvMode::stride1);
  return conv3d({leaky_relu(hidden, 0.1F)}, weights[2], weights[3], ConvMode::stride1);
}

/// Dice of the voxels above `level`, which a steep sigmoid turns into a mask.
double dice_above(double level, const Variable& values, const Tensor& lumen) {
  return 1 - item(dice_loss(1e6 * (values - level), lumen));
}

int main() {
  std::vector<Variable> weights{small_weights({kChannels, 1, 3, 3, 3}, 1),
                                small_weights({kChannels}, 2),
                                small_weights({1, kChannels, 3, 3, 3}, 3), small_weights({1}, 4)};

  for (int step = 1; step <= 200; ++step) {
    const auto [image, lumen] = example(step);
    const Variable loss = dice_loss(network(weights, image), lumen);
    backward(loss);
    for (Variable& w : weights) w = Variable::parameter((w - 0.3 * w.take_grad()).value());
    if (step % 50 == 0) fmt::print("step {:3}  loss {:.3f}\n", step, item(loss));
  }

  const NoGrad inference;
  const auto [image, lumen] = example(1000);
  double by_threshold = 0;
  for (int tenths = 0; tenths <= 20; ++tenths)
    by_threshold = std::max(by_threshold, dice_above(tenths / 10.0, image, lumen));
  const double by_network = dice_above(0, network(weights, image), lumen);
  fmt::print("Dice on a new image: {:.2f} by the best threshold, {:.2f} by the network\n",
             by_threshold, by_network);
  expect(by_network > 0.85 && by_network > by_threshold + 0.1, "the network has learned");
}
