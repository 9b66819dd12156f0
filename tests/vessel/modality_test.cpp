#include "vessel/modality.hpp"

#include <cmath>

#include <gmock/gmock.h>

#include "io/volume.hpp"
#include "kernels/volume/crop.hpp"
#include "tests/support/support.hpp"
#include "train/phantom/head.hpp"
#include "vessel/intensity.hpp"

namespace dtunet::vessel {
namespace {

using models::Modality;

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
        guess_for(kernels::crop(mr.image, kInsideBrain), 0.35F),
        guess_for(kernels::crop(ct.image, kInsideBrain), 1, -35), guess_for(ct.image, 0.002F, 0.5F),
        guess_for(kernels::crop(ct.image, {4, 24, 20, {20, 24, 24}}), 0.5F, 20),
        guess_for(ct.image, 2), guess_for(ct.image, 0.5F), guess_for(ct.image, 0, 7),
        guess_for(ct.image, NAN)}) {
    EXPECT_EQ(guess.modality, std::nullopt) << guess.reason;
  }
  EXPECT_EQ(guess_modality(normalise(ct.image, {0, 850})).modality, std::nullopt);
  EXPECT_TRUE(guess_for(ct.image, 2).lost_units);
  EXPECT_FALSE(guess_for(kernels::crop(ct.image, kInsideBrain)).lost_units);
  const ModalityGuess offset = guess_for(ct.image, 1, 1024);
  EXPECT_EQ(offset.modality, std::nullopt);
  EXPECT_THAT(offset.reason, testing::HasSubstr("1024"));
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
