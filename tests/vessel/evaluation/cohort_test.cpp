#include "vessel/evaluation/cohort.hpp"

#include <cmath>

#include <gmock/gmock.h>

#include "vessel/evaluation/statistics.hpp"

namespace dtunet::vessel::evaluation {
namespace {

using Values = std::vector<double>;

// From SciPy's ttest_1samp(differences, 0) and wilcoxon(differences).
TEST(PairedTests, EqualSciPys) {
  const Values distinct{0.8, -0.3, 1.9, 0.4, 2.2, -0.1, 1.1, 0.7};
  EXPECT_NEAR(standard_deviation(distinct), 0.8814557763803501, 1e-12);
  EXPECT_NEAR(t_test(distinct), 0.031203846506368742, 1e-12);
  EXPECT_NEAR(signed_rank_test(distinct), 0.0390625, 1e-12);

  const Values with_ties_and_zeros{2, -1, 3, 0, 2, 1, -2, 4, 2, 0, 5};
  EXPECT_NEAR(t_test(with_ties_and_zeros), 0.04570297921094057, 1e-12);
  EXPECT_NEAR(signed_rank_test(with_ties_and_zeros), 0.0625, 1e-12);

  Values many(70);
  for (int i = 0; i < 70; ++i) many[i] = i * 37 % 23 - 9;
  EXPECT_NEAR(t_test(many), 0.025698522485494545, 1e-12);
  EXPECT_NEAR(signed_rank_test(many), 0.031997552782176905, 1e-12);
}

TEST(PairedTests, FindNothingInEqualMethodsAndNeedTwoPairs) {
  for (const auto test : {t_test, signed_rank_test}) {
    EXPECT_EQ(test(Values{0, 0, 0}), 1);
    EXPECT_THAT(test(Values{3}), testing::IsNan());
  }
}

CaseScores one_case(const std::string& name, double dice, double error) {
  return {name, dice == 0, {{{"", "dice"}, dice}, {{"", "betti0_error", Better::lower}, error}}};
}

TEST(Cohort, LetsNoEmptyPredictionImproveAMean) {
  const Cohort cohort({one_case("a", 0.9, 10), one_case("b", 0, 1), one_case("c", 0.6, 40)});
  EXPECT_DOUBLE_EQ(cohort.spreads[0].value.mean, 0.5);
  EXPECT_DOUBLE_EQ(cohort.spreads[1].value.mean, 30);
  EXPECT_DOUBLE_EQ(cohort.spreads[1].value.sd, std::sqrt(300));
}

TEST(Cohort, AveragesAScoreOverTheCasesThatHaveIt) {
  const Cohort cohort({one_case("a", 0.9, 1), one_case("b", NAN, 1), one_case("c", 0.6, 1)});
  EXPECT_DOUBLE_EQ(cohort.spreads[0].value.mean, 0.75);
  EXPECT_EQ(cohort.spreads[0].value.cases, 2);
  EXPECT_EQ(cohort.spreads[1].value.cases, 3);
}

TEST(Cohort, PairsByNameAndLetsNoEmptyPredictionWin) {
  const Cohort first({one_case("a", 0.9, 2), one_case("b", 0, 1), one_case("only", 0.1, 3)});
  const Cohort second({one_case("b", 0.5, 50), one_case("a", 0.8, 6)});
  for (const int sign : {1, -1}) {
    const auto tests = sign > 0 ? paired_tests(first, second) : paired_tests(second, first);
    EXPECT_EQ(tests[0].value.pairs, 2);
    EXPECT_DOUBLE_EQ(tests[0].value.difference, sign * -0.2);
    EXPECT_DOUBLE_EQ(tests[1].value.difference, sign * -2);
  }
}

}  // namespace
}  // namespace dtunet::vessel::evaluation
