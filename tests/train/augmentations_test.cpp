#include "train/sampling/augmentations.hpp"

#include <numbers>
#include <numeric>

#include <gmock/gmock.h>

#include "io/safetensors.hpp"
#include "kernels/vessel/augment/patch.hpp"
#include "tests/kernels/topology/masks.hpp"
#include "tests/support/numbers.hpp"
#include "tests/support/support.hpp"

namespace dtunet::train {
namespace {

using kernels::Extent;
using kernels::Position;

class Altering : public test::OnEachDevice {
 protected:
  double error_against(const std::string& name, const Augmentations& augmentations) const {
    return test::relative_error(augmentations.apply(image.to(device()).clone()), known.at(name));
  }

  const std::map<std::string, Tensor> known =
      io::read_safetensors(test::fixture("augmented.safetensors")).tensors;
  const Tensor image = known.at("image");
};

TEST_P(Altering, TurnsAsSciPyDoesWithZerosBeyondTheVolume) {
  const Extent size = Extent::of(image);
  const Tensor blank = Tensor::zeros(size.shape(), DType::u8);
  const auto range = kernels::StoredRange::of(image);
  const Tensor packed = kernels::pack_labelled(image, blank, blank, {}, range).to(device());
  const kernels::Patch patch{
      {{0, 0, 0, size}},
      {size, 0, 0},
      {{3, 5, 4}, {0.5F, -0.3F, 0.2F}, {1.3F, 0.9F, 0.7F}, {0.8F, 0.5F, 0.4F}}};
  const Shape shape{1, size.d, size.h, size.w, 1};
  const Tensor got = Tensor::empty(shape, DType::f32, device());
  const Tensor lumen = Tensor::empty(shape, DType::u8, device());
  kernels::cut_patch({static_cast<const uint32_t*>(packed.raw()), {0, 0, 0, size}, range}, patch,
                     got, lumen, lumen.clone());
  EXPECT_LT(test::relative_error(got.reshape(size.shape()), known.at("turned")), 2e-6);
  const Position at{20, -7, 3};
  EXPECT_THAT(patch.turn.destination_of(patch.turn.source_of(at)),
              testing::Pointwise(testing::FloatNear(1e-4), at));
}

TEST_P(Altering, FiltersAsSciPyAndPyTorchDo) {
  EXPECT_LT(error_against("blurred", {.blur = {0.5F, 1, 0.8F}}), 1e-6);
  EXPECT_LT(error_against("coarsened", {.resolution = {0.7F, 0.6F, 0.55F}}), 1e-6);
  const Tensor thin = Augmentations{.blur = {1, 0, 0}}.apply(image.slice(0, 3).to(device()));
  EXPECT_LT(test::relative_error(thin, known.at("blurred_slices")), 1e-6);
  const Tensor slice = image.slice(0, 1).to(device());
  const Augmentations across{.blur = {1, 0, 0}, .resolution = {0.5F, 1, 1}};
  EXPECT_LT(test::relative_error(across.apply(slice), slice), 1e-6);
}

TEST_P(Altering, ChangesTonesAsNumPyDoes) {
  EXPECT_EQ(error_against("image", {}), 0);
  EXPECT_NEAR(error_against("image", {.brightness = 0.75F}), 0.25, 1e-6);
  EXPECT_LT(error_against("contrast", {.contrast = 1.25F}), 1e-6);
  EXPECT_LT(error_against("gamma", {.gamma = 0.7F}), 1e-6);
  EXPECT_LT(error_against("inverted_gamma", {.inverted_gamma = 1.5F}), 1e-6);
}

TEST_P(Altering, LeavesABlankImageAsItIs) {
  const Tensor blank = Tensor::from(std::vector(60, -2.5F), {3, 4, 5}, device());
  const Augmentations intensities{.contrast = 0.8F, .inverted_gamma = 0.7F, .gamma = 1.5F};
  EXPECT_THAT(intensities.apply(blank).to_vector<float>(), testing::Each(-2.5F));
}

TEST_P(Altering, AddsWhiteGaussianNoise) {
  const auto noise = [](uint64_t key) {
    const Tensor zeros = Tensor::zeros({40, 50, 50}, DType::f32, device());
    return test::values_of(Augmentations{.noise = 0.1F, .noise_key = key}.apply(zeros));
  };
  std::vector<double> values = noise(1);
  EXPECT_NE(values, noise(2));
  const auto count = static_cast<double>(values.size());
  EXPECT_NEAR(std::inner_product(values.begin() + 1, values.end(), values.begin(), 0.0) / count, 0,
              1e-4);
  for (const double sigmas : {-3, -2, -1, 0, 1, 2, 3}) {
    const auto below = std::ranges::count_if(values, [&](double x) { return x < 0.1 * sigmas; });
    const double share = std::erfc(-sigmas / std::numbers::sqrt2) / 2;
    EXPECT_NEAR(below / count, share, 4 * std::sqrt(share * (1 - share) / count)) << sigmas;
  }
}

DTUNET_ON_EACH_DEVICE(Altering);

TEST(Augmentations, HaveTheChancesAndRangesOfNnUnet) {
  constexpr int kDraws = 40'000;
  const auto expect = [](auto value_of, float idle, double rng, float least, float most) {
    std::vector<float> values(kDraws);
    for (int key = 0; key < kDraws; ++key) values[key] = value_of(Augmentations::random(key, {}));
    std::erase(values, idle);
    EXPECT_NEAR(static_cast<double>(values.size()) / kDraws, rng, 0.008);
    EXPECT_NEAR(std::ranges::min(values), least, 0.002);
    EXPECT_NEAR(std::ranges::max(values), most, 0.002);
  };
  for (int axis = 0; axis < 3; ++axis) {
    expect([=](const auto& a) { return a.angles[axis]; }, 0, 0.2, -0.5236, 0.5236);
    expect([=](const auto& a) { return a.scales[axis]; }, 1, 0.2, 0.7, 1.4);
    expect([=](const auto& a) { return a.blur[axis]; }, 0, 0.2 * 0.5, 0.5, 1);
    expect([=](const auto& a) { return a.resolution[axis]; }, 1, 0.25 * 0.5, 0.5, 1);
  }
  expect(std::mem_fn(&Augmentations::noise), 0, 0.1, 0, 0.1);
  expect(std::mem_fn(&Augmentations::brightness), 1, 0.15, 0.75, 1.25);
  expect(std::mem_fn(&Augmentations::contrast), 1, 0.15, 0.75, 1.25);
  expect(std::mem_fn(&Augmentations::inverted_gamma), 1, 0.1, 0.7, 1.5);
  expect(std::mem_fn(&Augmentations::gamma), 1, 0.3, 0.7, 1.5);
}

TEST(Augmentations, FindAnAxisOfFewOrThickSlices) {
  constexpr Extent kPatch{192, 192, 64};
  EXPECT_EQ(flat_axis({448, 448, 128}, kPatch, {0.5F, 0.5F, 0.8F}), std::nullopt);
  EXPECT_EQ(flat_axis({448, 20, 128}, kPatch, {0.5F, 0.5F, 0.8F}), 1);
  EXPECT_EQ(flat_axis({448, 448, 128}, kPatch, {0.5F, 0.5F, 2}), 2);
}

}  // namespace
}  // namespace dtunet::train
