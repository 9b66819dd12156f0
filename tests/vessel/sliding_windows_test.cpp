#include "vessel/inference/sliding_windows.hpp"

#include <algorithm>
#include <cmath>

#include <gmock/gmock.h>

#include "kernels/nn/elementwise.hpp"
#include "kernels/volume/maps.hpp"
#include "kernels/volume/permute.hpp"
#include "layers/convolution.hpp"
#include "tests/support/numbers.hpp"
#include "tests/support/support.hpp"
#include "vessel/inference/window_layout.hpp"

namespace dtunet::vessel {
namespace {

using test::relative_error;
using testing::ElementsAre;

TEST(WindowLayout, PlacesTheFewestWindows) {
  EXPECT_THAT(WindowLayout(1, 64, 0.25).starts, ElementsAre(0));
  EXPECT_THAT(WindowLayout(112, 64, 0.25).starts, ElementsAre(0, 48));
  EXPECT_THAT(WindowLayout(114, 64, 0.25).starts, ElementsAre(0, 25, 50));
  EXPECT_THAT(WindowLayout(129, 64, 0).starts, ElementsAre(0, 64, 128));
  EXPECT_THAT(WindowLayout(129, 64, 0).weights, testing::Each(1));
}

TEST(WindowLayout, WeightsOfAnEvenWindowAreGaussianAndMirrorSymmetric) {
  const std::vector<float> weights = WindowLayout(160, 64, 0.25).weights;
  EXPECT_EQ(weights, std::vector(weights.rbegin(), weights.rend()));
  const auto bell = [](double position) {
    return std::exp(-0.5 * std::pow((position - 31.5) / 16, 2));
  };
  EXPECT_NEAR(weights[50], bell(50) / (bell(50) + bell(2)), 1e-6);
}

class Windows : public test::OnEachDevice {
 protected:
  static Tensor everywhere(const Tensor& image) { return kernels::threshold(image, -INFINITY); }
  static std::vector<Tensor> identity(const Tensor& patches) {
    return {kernels::leaky_relu(patches, 1)};
  }

  /// A network that sees neighbours, so that it matters where a window lies and which way round.
  static SlidingWindows::Network blur() {
    layers::Parameters parameters(3, DType::f32, device());
    auto layer =
        std::make_shared<layers::Convolution>(parameters, "blur", layers::ConvolutionOptions{1, 1});
    return [layer](const Tensor& patches) { return std::vector{(*layer)({patches}).value()}; };
  }
};

TEST_P(Windows, CoverEveryVoxelWithWeightsThatSumToOne) {
  for (const Shape& shape : {Shape{21, 30, 13}, Shape{1, 9, 40}, Shape{1, 1, 1}}) {
    for (const WindowOptions& options :
         {WindowOptions{{8, 16, 8}, 0.25, false, 3}, WindowOptions{{8, 8, 8}, 0, false, 1},
          WindowOptions{{8, 8, 16}, 0.6, true, 5}}) {
      const Tensor image = test::noise(shape, DType::f32, device());
      const auto result =
          SlidingWindows(identity, options, DType::f32, device()).predict(image, everywhere(image));
      EXPECT_LT(relative_error(result.probabilities[0], kernels::sigmoid(image)), 1e-6);
    }
  }
}

TEST_P(Windows, SkippingChangesNothingInsideTheMask) {
  const Tensor image = test::noise({20, 20, 20}, DType::f32, device());
  const Tensor mask = Tensor::zeros(image.shape(), DType::u8);
  const int64_t voxel = kernels::Extent::of(image).offset(7, 13, 0);
  mask.span<uint8_t>()[voxel] = 1;
  SlidingWindows windows(blur(), {{8, 8, 8}, 0.25, false, 3}, DType::f32, device());
  int64_t last_done = 0;
  const auto some = windows.predict(image, mask.to(device()),
                                    [&](int64_t done, int64_t /*total*/) { last_done = done; });
  EXPECT_EQ(some.windows, 4);
  EXPECT_EQ(some.skipped, 23);
  EXPECT_EQ(last_done, 4);
  EXPECT_FLOAT_EQ(
      some.probabilities[0].to_vector<float>()[voxel],
      windows.predict(image, everywhere(image)).probabilities[0].to_vector<float>()[voxel]);
}

TEST_P(Windows, FollowALineFromWhereTheyStart) {
  const kernels::Extent size{8, 26, 38};
  std::vector<float> logits(size.voxels(), -9);
  for (int64_t x = 0; x < 30; ++x) logits[size.offset(4, 2, x)] = 9;
  logits[size.offset(4, 23, 30)] = 9;  // nothing leads here
  const Tensor image = Tensor::from(logits, size.shape(), device());
  std::vector<uint8_t> start(size.voxels() / 8);
  start[0] = 1;
  const auto result =
      SlidingWindows(identity, {{8, 8, 8}}, DType::f32, device())
          .predict(image, Tensor::from(start, {4, 13, 19}, device()), {},
                   [](const Tensor& found) { return kernels::threshold(found, 0.1F); });
  EXPECT_EQ(result.windows, 5);
  EXPECT_EQ(result.skipped, 19);
  const std::vector<float> found = result.probabilities[0].to_vector<float>();
  EXPECT_EQ(std::ranges::count_if(found, [](float value) { return value > 0.99; }), 30);
}

TEST_P(Windows, MirroringMakesTheResultFollowAFlipOfTheImage) {
  const Tensor image = test::noise({14, 8, 20}, DType::f32, device());
  const kernels::AxisMap flip{{0, 1, 2}, {true, true, true}};
  for (const bool mirror : {false, true}) {
    SlidingWindows windows(blur(), {{8, 8, 8}, 0.25, mirror, 2}, DType::f32, device());
    const auto predict = [&](const Tensor& x) {
      return windows.predict(x, everywhere(x)).probabilities[0];
    };
    const double error = relative_error(predict(kernels::permute(image, flip)),
                                        kernels::permute(predict(image), flip));
    EXPECT_TRUE(mirror ? error < 1e-6 : error > 1e-2) << error;
  }
}

TEST_P(Windows, SlabsGiveTheSameResultAsTheWholeVolume) {
  const Tensor image = test::noise({31, 12, 12}, DType::f32);
  WindowOptions options{{8, 8, 8}, 0.25, false, 3};
  const Tensor on_device = image.to(device());
  const auto whole = SlidingWindows(blur(), options, DType::f32, device())
                         .predict(on_device, everywhere(on_device));
  options.slab_voxels = 1;
  const auto slabs =
      SlidingWindows(blur(), options, DType::f32, device()).predict(image, everywhere(image));
  EXPECT_LT(relative_error(slabs.probabilities[0], whole.probabilities[0]), 1e-6);
}

TEST_P(Windows, AnOverflowIsAnErrorAndNoEmptyMask) {
  const auto amplify = [](float gain) {
    return [gain](const Tensor& patches) {
      return std::vector{kernels::leaky_relu(kernels::leaky_relu(patches, gain), gain)};
    };
  };
  const Tensor image = Tensor::from<float>({-1}, {1, 1, 1}, device());
  const auto predict = [&](float gain) {
    return SlidingWindows(amplify(gain), {{8, 8, 8}}, DType::bf16, device())
        .predict(image, everywhere(image));
  };
  EXPECT_THAT(predict(1e6).probabilities[0].to_vector<float>(), ElementsAre(0));  // far beyond fp16
  EXPECT_THAT(test::error_of([&] { predict(1e30F); }), testing::HasSubstr("overflowed"));
}

DTUNET_ON_EACH_DEVICE(Windows);

}  // namespace
}  // namespace dtunet::vessel
