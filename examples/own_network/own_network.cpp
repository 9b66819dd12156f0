// Defines, trains, saves, reloads and runs a small U-Net that finds a synthetic tube in noise.

#include <cmath>

#include <dtunet/nn.hpp>

using namespace dtunet;
using namespace dtunet::nn;

struct Net : Module {
  using Module::Module;
  Conv3d stem{*this, "stem", 1, 8};
  BatchNorm3d norm{*this, "norm", 8};
  Conv3d down{*this, "down", 8, 16, {.stride = {2, 2, 2}}};
  ConvTranspose3d up{*this, "up", 16, 8, {.kernel = {2, 2, 2}, .stride = {2, 2, 2}}};
  Conv3d head{*this, "head", 8, 2, {.kernel = {1, 1, 1}}};

  Variable operator()(const Variable& image) const {
    const Variable skip = relu(norm(stem(image)));
    return head(skip + up(relu(down(skip))));
  }
};

/// Fills an image and its labels with a tube whose place depends on the seed.
void draw(uint64_t seed, const Tensor& image, const Tensor& labels) {
  const std::vector<double> axis = elements(uniform({2}, 2 * seed));
  std::vector<uint8_t> inside(labels.count());
  for (size_t i = 0; i < inside.size(); ++i)
    inside[i] = std::hypot(int(i % 16) - 8 - 4 * axis[0], int(i / 16 % 16) - 8 - 4 * axis[1]) < 3;
  labels.copy_from(Tensor::from(inside, labels.shape()));
  const Tensor noise = uniform(image.shape(), 2 * seed + 1, DType::f32, image.device());
  image.copy_from((convert(labels, DType::f32) + noise).value());
}

int main() {
  const Device device = Device::parse("auto");
  const Tensor image = Tensor::empty({1, 16, 16, 16, 1}, DType::f32, device);
  const Tensor labels = Tensor::empty(image.shape(), DType::u8, device);

  Net net(0, device);
  Optimizer optimizer(net.named_parameters(), {.lr = 0.01, .weight_decay = 0});
  Capture step(device, [&] {  // on a GPU, one CUDA graph
    const Variable loss = cross_entropy(net(image), labels);
    backward(loss);
    optimizer.step();
    return loss.value();
  });
  for (int i = 0; i < 100; ++i) {
    draw(i, image, labels);
    step.replay();
  }
  save_file(net.state_dict(), "own_network.safetensors");

  Net reloaded(1, device);
  draw(1000, image, labels);
  const NoGrad inference;
  reloaded.eval();
  const double before = item(cross_entropy(reloaded(image), labels));
  reloaded.load_state_dict(load_file("own_network.safetensors"));
  const double after = item(cross_entropy(reloaded(image), labels));
  fmt::print("cross-entropy on a new image: {:.3f} untrained, {:.3f} trained\n", before, after);
  return after < 0.1 && before > 0.3 ? 0 : 1;
}
