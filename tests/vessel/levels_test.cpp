// What the built-in models scale a scan by: its tissue, or its blood.

#include "vessel/preprocess/levels.hpp"

#include <gmock/gmock.h>

#include "kernels/nn/elementwise.hpp"
#include "kernels/topology/components.hpp"
#include "kernels/volume/crop.hpp"
#include "kernels/volume/maps.hpp"
#include "tests/support/support.hpp"
#include "tests/support/tube.hpp"
#include "train/phantom/head.hpp"
#include "vessel/preprocess/ct_survey.hpp"
#include "vessel/preprocess/modality.hpp"
#include "vessel/preprocess/scalp.hpp"

namespace dtunet::vessel {
namespace {

using namespace kernels;

/// Its brain is 35 in CT and 110 in MR, and its blood 350 and 650.
train::Phantom head(models::Modality modality, double mm = 0.8) {
  return train::make_head_phantom({modality, {120, 136, 112}, {mm, mm, mm}});
}

Tensor changed(const Tensor& scan, float (*change)(float)) {
  Tensor result = scan.clone();
  for (float& value : result.span<float>()) value = change(value);
  return result;
}

TEST(TissueLevels, FollowTheBrainThroughGainClippingPaddingAndCropping) {
  const train::Phantom mra = head(models::Modality::mr);
  const auto tissue = [&](const Tensor& scan) {
    const Levels levels =
        tissue_levels(scan, {{scan.size(2), scan.size(1), scan.size(0)}, mra.grid.to_world});
    EXPECT_NEAR(levels.zero, 0, 0.01 * levels.one);
    return levels.one;
  };
  EXPECT_NEAR(tissue(mra.image), 112, 6);
  EXPECT_NEAR(tissue(affine(mra.image, 0.01, 0)), 1.12, 0.06);
  EXPECT_NEAR(tissue(changed(mra.image, [](float value) { return std::min(value, 255.0F); })), 112,
              6);
  EXPECT_NEAR(tissue(crop(mra.image, {-40, -40, -40, {192, 216, 200}})), 112, 6);
  EXPECT_NEAR(tissue(crop(mra.image, {35, 45, 40, {40, 40, 40}})), 112, 6);
  EXPECT_NEAR(tissue(masked(mra.image, mra.cavity)), 112, 6);
}

TEST(TissueLevels, VesselsAloneAreScaledByTheirBlood) {
  const test::Tube tube({60, 56, 52}, {0.5, 0.5, 0.5});
  const Levels levels = tissue_levels(masked(tube.image, tube.lumen), tube.grid);
  EXPECT_EQ(levels.zero, 0);
  EXPECT_NEAR(levels.at(3.3), 300, 30);  // between its wall and its axis
}

TEST(TissueLevels, AConstantScanIsAnError) {
  const io::Grid grid{{9, 9, 9}, io::Affine::scaling({1, 1, 1})};
  EXPECT_THAT(test::error_of([&] { tissue_levels(Tensor::zeros(grid.shape(), DType::f32), grid); }),
              testing::HasSubstr("angiogram"));
}

TEST(InnerHead, LeavesTheScalpOutAndIsAbsentFromAStrippedBrain) {
  const train::Phantom mra = head(models::Modality::mr, 1.1);
  const InnerHead inner = find_inner_head(mra.image, mra.grid, {0, 110}).value_or(InnerHead{});
  ASSERT_TRUE(inner.deep.defined());
  const Tensor deep = on_grid_of(mra.image, inner.deep);
  EXPECT_EQ(count_foreground(logical_and_not(deep, mra.cavity).slice(56, 112)), 0);
  EXPECT_GT(count_foreground(logical_and(deep, mra.lumen)), count_foreground(mra.lumen) / 2);
  EXPECT_FALSE(find_inner_head(masked(mra.image, mra.cavity), mra.grid, {0, 110}).has_value());
}

TEST(CtSurvey, MeasuresTheBloodWithAndWithoutASkull) {
  const train::Phantom cta = head(models::Modality::ct);
  const auto doubled = [](float hu) { return hu > 35 && hu < 500 ? 2 * hu - 35 : hu; };
  EXPECT_NEAR(survey_ct(cta.image, cta.grid).blood, 350, 60);
  EXPECT_NEAR(survey_ct(changed(cta.image, doubled), cta.grid).blood, 665, 120);

  const test::Tube tube({60, 56, 52}, {0.5, 0.5, 0.5});
  const CtSurvey crop =
      survey_ct(changed(tube.image, [](float hu) { return 20 + hu / 2; }), tube.grid);
  EXPECT_NEAR(crop.blood, 195, 15);
  EXPECT_FALSE(crop.space.has_value());
}

TEST(CtSurvey, TakesNoSkullForBloodInAHeadTooSmallForACavity) {
  const train::Phantom cta = train::make_head_phantom({.size = {80, 96, 80}});
  const CtSurvey survey = survey_ct(cta.image, cta.grid);
  EXPECT_FALSE(survey.space.has_value());
  EXPECT_NEAR(survey.blood, 350, 100);
  EXPECT_EQ(guess_modality(cta.image).modality, models::Modality::ct);
}

TEST(CtSurvey, TheCavityHoldsTheBrainAndTheSurroundingsTheCarotids) {
  const train::Phantom cta = head(models::Modality::ct);
  const VesselSpace space = survey_ct(cta.image, cta.grid).space.value_or(VesselSpace{});
  ASSERT_TRUE(space.cavity.defined());
  const auto outside = [&](const Tensor& mask, const Tensor& coarse) {
    return count_foreground(logical_and_not(mask, on_grid_of(cta.image, coarse)));
  };
  EXPECT_LT(outside(cta.cavity, space.cavity), count_foreground(cta.cavity) / 100);
  EXPECT_EQ(count_foreground(logical_and_not(on_grid_of(cta.image, space.brain), cta.cavity)), 0);
  EXPECT_GT(outside(cta.lumen, space.cavity), 100);
  EXPECT_LT(outside(cta.lumen, space.reach_of(cta.lumen)), count_foreground(cta.lumen) / 100);
}

}  // namespace
}  // namespace dtunet::vessel
