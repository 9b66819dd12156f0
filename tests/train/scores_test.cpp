#include <gmock/gmock.h>

#include "train/curves.hpp"
#include "train/validation.hpp"

namespace dtunet::train {
namespace {

using testing::HasSubstr;
using testing::Not;

/// The voxels from `first` to before `end` along x, in the middle slice of a 5 x 12 x 20 volume.
Tensor row(int64_t y, int64_t first, int64_t end) {
  Tensor mask = Tensor::zeros({5, 12, 20}, DType::u8);
  std::ranges::fill(mask.span<uint8_t>().subspan((2 * 12 + y) * 20 + first, end - first), 1);
  return mask;
}

Score scored(const Tensor& found, const Tensor& truth, const Tensor& region = {}) {
  return score(found, found, {{}, {}, truth, truth, region});
}

TEST(Scores, CountVoxelsWithinTwoOfTheOtherCenterline) {
  const Score half = scored(row(4, 0, 10), row(4, 0, 20));
  EXPECT_DOUBLE_EQ(half.dice, 20.0 / 30);
  EXPECT_DOUBLE_EQ(half.overlap, (10.0 + 12) / 30);
  EXPECT_EQ(scored(row(6, 0, 20), row(4, 0, 20)).overlap, 1);
  EXPECT_EQ(scored(row(7, 0, 20), row(4, 0, 20)).overlap, 0);
}

TEST(Scores, IgnoreWhatLiesOutsideTheRegion) {
  const Score inside = scored(row(4, 0, 20), row(4, 0, 10), row(4, 0, 10));
  EXPECT_EQ(inside.dice, 1);
  EXPECT_EQ(inside.overlap, 1);
}

TEST(Scores, AreZeroForAnEmptyPrediction) {
  for (const Tensor& truth : {row(4, 0, 20), row(4, 0, 0)}) {
    EXPECT_EQ(scored(row(4, 0, 0), truth).dice, 0);
    EXPECT_EQ(scored(row(4, 0, 0), truth).overlap, 0);
  }
}

TEST(Scores, AreGatheredByCaseAndFoldAndNamesStayText) {
  EXPECT_EQ(scores_csv({{0, {5, {"=1+1", "a,\"b\""}, {{0.2, 1}, {0.4, 1}}}},
                        {1, {7, {" @c"}, {{0.9, 1}}}}}),
            R"(row,fold,step,case,dice,overlap
case,0,5,"'=1+1",0.200000,1.000000
case,0,5,"a,""b""",0.400000,1.000000
case,1,7,"' @c",0.900000,1.000000
fold,0,5,,0.300000,1.000000
fold,1,7,,0.900000,1.000000
mean,,,,0.500000,1.000000
sd_of_cases,,,,0.360555,0.000000
sd_of_folds,,,,0.424264,0.000000
)");
}

History three_steps() {
  return {{1, 0.5, 0.25}, {9, 1, 2}, {{2, {"<b>"}, {{0.8, 0.1}}}, {3, {"<b>"}, {{0.7, 0.6}}}}};
}

TEST(History, TheBestIsByDiceForTheLumenAndElseByOverlap) {
  const History history = three_steps();
  EXPECT_EQ(history.best({})->step, 2);
  EXPECT_EQ(history.best(Recipe::with(read_recipe("unet-heatmap")))->step, 3);
  EXPECT_EQ(History().best({}), nullptr);
  EXPECT_EQ(history.median_seconds({}), 2);
  // An earlier stage's model has an untrained part, however well it scored.
  EXPECT_EQ(history.best(Recipe::from_json(R"({"base": "cascade", "steps": 3})"))->step, 3);
}

TEST(History, IsLoggedAndDrawn) {
  EXPECT_EQ(three_steps().to_csv(), R"(step,loss,seconds,dice,overlap
1,1,9.000000,,
2,0.5,1.000000,0.800000,0.100000
3,0.25,2.000000,0.700000,0.600000
)");
  const std::string svg = curves_svg(three_steps(), {});
  EXPECT_THAT(svg, HasSubstr("best at step 2"));
  EXPECT_THAT(svg, Not(HasSubstr("<b>")));
  EXPECT_THAT(curves_svg({{0}, {1}, {}}, {}), Not(HasSubstr("nan")));
}

}  // namespace
}  // namespace dtunet::train
