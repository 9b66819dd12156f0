#pragma once

#include <span>

// Each result is NaN where there are too few values for it.
namespace dtunet::vessel::evaluation {

double mean(std::span<const double> values);

/// Of a sample: the squares are divided by n - 1.
double standard_deviation(std::span<const double> values);

// Two-sided p-values for the differences within pairs. They are 1 if no pair differs.

/// Student's paired t-test.
double t_test(std::span<const double> differences);

/// Wilcoxon's signed-rank test, without the differences of zero. It is exact for up to 50 others,
/// ties included, and beyond that takes the normal approximation.
double signed_rank_test(std::span<const double> differences);

}  // namespace dtunet::vessel::evaluation
