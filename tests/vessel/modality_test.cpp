#include "vessel/preprocess/modality.hpp"

#include <cmath>
#include <random>

#include <gmock/gmock.h>

#include "io/volume/volume.hpp"
#include "kernels/volume/crop.hpp"
#include "tests/support/support.hpp"
#include "train/phantom/head.hpp"
#include "vessel/inference/model_choice.hpp"

namespace dtunet::vessel {
namespace {

using io::StatedModality;
using models::Modality;
using testing::HasSubstr;

train::Phantom phantom_of(Modality modality) {
  return train::make_head_phantom({modality, {64, 72, 60}, {1.5, 1.5, 1.5}});
}

/// The guess for `scale * image + offset`, which is `fill` outside the mask `kept`.
ModalityGuess guess_for(const Tensor& image, float scale = 1, float offset = 0,
                        const Tensor& kept = {}, float fill = 0) {
  std::vector<float> values = image.to_vector<float>();
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = kept.defined() && kept.span<uint8_t>()[i] == 0 ? fill : scale * values[i] + offset;
  }
  return guess_modality(Tensor::from(values, image.shape()));
}

Tensor mapped(const Tensor& image, const std::function<float(float)>& map) {
  std::vector<float> values = image.to_vector<float>();
  std::ranges::transform(values, values.begin(), map);
  return Tensor::from(values, image.shape());
}

Tensor in_8_bits(const Tensor& image, float black, float white) {
  return mapped(image, [=](float value) {
    return std::floor(255 * std::clamp((value - black) / (white - black), 0.0F, 1.0F));
  });
}

Tensor with_noise(const Tensor& image, float deviation) {
  std::mt19937 random(1);
  std::normal_distribution<float> noise(0, deviation);
  return mapped(image, [&](float value) { return value + noise(random); });
}

/// With zeros, and off the centre.
Tensor padded(const Tensor& image) {
  const kernels::Extent own = kernels::Extent::of(image);
  return kernels::uncrop(image, {0, 3, 9, own}, {2 * own.d, 3 * own.h, 2 * own.w});
}

constexpr kernels::Box kInsideBrain{24, 24, 20, {20, 24, 24}};

TEST(Modality, KnowsCtInHounsfieldUnits) {
  const train::Phantom ct = phantom_of(Modality::ct);
  EXPECT_EQ(guess_for(ct.image).modality, Modality::ct);
  EXPECT_EQ(guess_for(ct.image, 1, 0, ct.cavity, -1024).modality, Modality::ct);
  for (const float fill : {0.0F, -3024.0F, NAN}) {
    // Twice the noise about the same brain.
    EXPECT_EQ(guess_for(ct.image, 2, -35, ct.cavity, fill).modality, Modality::ct) << fill;
  }
}

TEST(Modality, KnowsCtThatIsNoisyPaddedOrCropped) {
  const Tensor noisy = with_noise(phantom_of(Modality::ct).image, 60);
  for (const Tensor& scan : {noisy, padded(noisy), kernels::crop(noisy, kInsideBrain)})
    EXPECT_EQ(guess_modality(scan).modality, Modality::ct);
}

TEST(Modality, KnowsMrThatIsClippedPaddedOrCropped) {
  const Tensor mr = phantom_of(Modality::mr).image;
  for (const float white : {255.0F, 400.0F, 700.0F}) {
    const Tensor scan = in_8_bits(mr, 0, white);
    for (const Tensor& part : {scan, padded(scan), kernels::crop(scan, kInsideBrain),
                               kernels::crop(scan, {25, 0, 0, {8, 72, 64}})}) {
      const ModalityGuess guess = guess_modality(part);
      EXPECT_EQ(guess.modality, Modality::mr) << white << ": " << guess.reason;
    }
  }
}

TEST(Modality, CtWithoutItsUnitsIsRefused) {
  const Tensor ct = phantom_of(Modality::ct).image;
  for (const auto& [black, white] :
       {std::pair<float, float>{0, 80}, {0, 850}, {-100, 500}, {-200, 800}, {-1000, 1550}}) {
    const Tensor scan = in_8_bits(ct, black, white);
    EXPECT_THAT(test::error_of([&] { ModelChoice(scan, nullptr); }),
                HasSubstr("must be in Hounsfield units"))
        << black;
  }
  for (const float scale : {0.001F, 0.5F, 2.0F})
    EXPECT_TRUE(guess_for(ct, scale).lost_units) << scale;
  const Tensor bright_tissue =
      mapped(ct, [](float value) { return value > -500 ? 5 * value : value; });
  EXPECT_NE(guess_modality(bright_tissue).modality, Modality::mr) << "air at -1000";
}

TEST(Modality, AnOffsetIsSubtractedForAModelOfHounsfieldUnits) {
  const Tensor ct = mapped(phantom_of(Modality::ct).image, roundf);
  models::Settings settings = models::Settings::defaults(Modality::ct);
  for (const float offset : {1024.0F, 1000.0F}) {
    const Tensor stored = mapped(ct, [=](float value) { return value + offset; });
    const ModelChoice choice(stored, nullptr);
    EXPECT_EQ(choice.builtin(), "ct");
    EXPECT_EQ(choice.in_units_of(settings, stored).to_vector<float>(), ct.to_vector<float>());
  }
  const Tensor stored = mapped(ct, [](float value) { return value + 1024; });
  settings.intensity = {models::IntensityScaling::Kind::fixed, 1024, 1874};
  EXPECT_EQ(ModelChoice(stored, &settings).in_units_of(settings, stored).raw(), stored.raw());
}

TEST(Modality, WhatTheFilesStateSettlesDoubtButNotAContradiction) {
  const Tensor ct = phantom_of(Modality::ct).image;
  const Tensor brain = kernels::crop(ct, kInsideBrain);
  EXPECT_EQ(guess_modality(brain, StatedModality::ct).modality, Modality::ct);
  EXPECT_EQ(guess_modality(brain, StatedModality::mr).modality, Modality::mr);
  EXPECT_EQ(guess_modality(ct, StatedModality::mr).modality, std::nullopt);
  EXPECT_TRUE(guess_modality(in_8_bits(brain, 0, 300), StatedModality::ct).lost_units);
  EXPECT_THAT(test::error_of([&] { ModelChoice(ct, nullptr, StatedModality::other); }),
              HasSubstr("neither CT nor MR"));
}

TEST(Modality, KnowsMrAtAnyScale) {
  const train::Phantom mr = phantom_of(Modality::mr);
  for (const float scale : {0.001F, 0.4F, 1.0F, 9.5F, 300.0F}) {
    EXPECT_EQ(guess_for(mr.image, scale).modality, Modality::mr) << scale;
  }
  EXPECT_EQ(guess_for(mr.image, 0.014F, -1).modality, Modality::mr) << "standardised";
  EXPECT_EQ(guess_for(mr.image, 2, -5).modality, Modality::mr) << "undershooting";
  EXPECT_NE(guess_for(mr.image, 3, -20).modality, Modality::ct) << "air that crosses zero";
  EXPECT_EQ(guess_for(mr.image, 1, 0, mr.cavity).modality, Modality::mr) << "skull-stripped";
}

TEST(Modality, LeavesOpenWhatTheIntensitiesDoNotTell) {
  const train::Phantom ct = phantom_of(Modality::ct);
  const train::Phantom mr = phantom_of(Modality::mr);
  for (const ModalityGuess& guess :
       {guess_for(ct.image, 1, 0, ct.lumen), guess_for(mr.image, 1, 0, mr.lumen),
        guess_for(kernels::crop(ct.image, kInsideBrain)),
        guess_for(kernels::crop(mr.image, kInsideBrain), 0.45F),
        guess_for(kernels::crop(ct.image, kInsideBrain), 1, -35), guess_for(ct.image, 0.002F, 0.5F),
        guess_for(kernels::crop(ct.image, {4, 24, 20, {20, 24, 24}}), 0.5F, 20),
        guess_for(ct.image, 2), guess_for(ct.image, 0.5F), guess_for(ct.image, 0, 7),
        guess_for(ct.image, NAN)}) {
    EXPECT_EQ(guess.modality, std::nullopt) << guess.reason;
  }
  EXPECT_FALSE(guess_for(kernels::crop(ct.image, kInsideBrain)).lost_units);
}

TEST(Modality, KnowsVesselsAloneFromAMaskAndFromAPieceOfBrain) {
  const train::Phantom ct = phantom_of(Modality::ct);
  for (const float fill : {0.0F, -1024.0F})
    EXPECT_TRUE(guess_for(ct.image, 1, 0, ct.lumen, fill).vessels_alone) << fill;
  EXPECT_FALSE(guess_for(ct.image, 0, 1, ct.lumen).vessels_alone);
  const Tensor piece = kernels::uncrop(kernels::crop(ct.cavity, kInsideBrain), kInsideBrain,
                                       kernels::Extent::of(ct.image));
  EXPECT_FALSE(guess_for(ct.image, 1, 50, piece).vessels_alone);
  EXPECT_FALSE(guess_for(ct.image).vessels_alone);
}

TEST(Modality, OnRealScans) {
  const auto folder = test::external_data("data");
  if (!folder) GTEST_SKIP() << "needs DTUNET_TEST_DATA";
  const auto guess = [&](const char* name) {
    return guess_modality(io::read_volume(*folder / name).voxels).modality;
  };
  EXPECT_EQ(guess("head_ct/ge_head_hu.nii.gz"), Modality::ct);
  EXPECT_EQ(guess("angiograms/willis_cta.nii.gz"), Modality::ct);
  EXPECT_EQ(guess("angiograms/willis_mra.nii.gz"), Modality::mr);
  EXPECT_EQ(guess("angiograms/CT_AVM.nii.gz"), std::nullopt);
  EXPECT_EQ(guess("angiograms/chris_MRA.nii.gz"), std::nullopt);
}

TEST(Modality, ParsesItsNames) {
  EXPECT_EQ(models::parse_modality("ct"), Modality::ct);
  EXPECT_EQ(models::parse_modality("mr"), Modality::mr);
  EXPECT_THAT(test::error_of([] { models::parse_modality("pet"); }), testing::HasSubstr("'pet'"));
}

}  // namespace
}  // namespace dtunet::vessel
