#include "vessel/evaluation/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include <boost/math/distributions/normal.hpp>
#include <boost/math/distributions/students_t.hpp>

namespace dtunet::vessel::evaluation {
namespace {

constexpr size_t kMostForExactTest = 50;

/// The chance that ranks with random signs have positive ones that add up to at most `sum`.
double exact_tail(const std::vector<int64_t>& ranks, int64_t sum) {
  std::vector<double> chances{1};
  chances.resize(sum + 1);
  for (const int64_t rank : ranks) {
    for (int64_t total = sum; total >= 0; --total)
      chances[total] = (chances[total] + (total >= rank ? chances[total - rank] : 0)) / 2;
  }
  return std::reduce(chances.begin(), chances.end());
}

double normal_tail(const std::vector<int64_t>& ranks, int64_t sum) {
  double centre = 0;
  double variance = 0;
  for (const double rank : ranks) {
    centre += rank / 2;
    variance += rank * rank / 4;
  }
  return cdf(boost::math::normal(centre, std::sqrt(variance)), static_cast<double>(sum));
}

}  // namespace

double mean(std::span<const double> values) {
  return std::reduce(values.begin(), values.end()) / values.size();
}

double standard_deviation(std::span<const double> values) {
  if (values.size() < 2) return NAN;
  const double centre = mean(values);
  double squares = 0;
  for (const double value : values) squares += (value - centre) * (value - centre);
  return std::sqrt(squares / (values.size() - 1));
}

double t_test(std::span<const double> differences) {
  if (differences.size() < 2) return NAN;
  const double count = differences.size();
  const double shift = std::abs(mean(differences));
  const double error = standard_deviation(differences) / std::sqrt(count);
  if (error == 0) return shift == 0 ? 1 : 0;
  return 2 * cdf(boost::math::students_t(count - 1), -shift / error);
}

double signed_rank_test(std::span<const double> differences) {
  if (differences.size() < 2) return NAN;
  std::vector<double> sorted(differences.begin(), differences.end());
  std::erase(sorted, 0.0);
  const auto size = [](double difference) { return std::abs(difference); };
  std::ranges::sort(sorted, {}, size);

  // Equals share their mean rank. Doubled, it stays a whole number.
  std::vector<int64_t> ranks;
  int64_t positive = 0;
  int64_t negative = 0;
  for (const double difference : sorted) {
    const auto first = std::ranges::lower_bound(sorted, size(difference), {}, size);
    const auto end = std::ranges::upper_bound(sorted, size(difference), {}, size);
    ranks.push_back((first - sorted.begin() + 1) + (end - sorted.begin()));
    (difference > 0 ? positive : negative) += ranks.back();
  }
  const auto tail = ranks.size() <= kMostForExactTest ? exact_tail : normal_tail;
  return std::min(1.0, 2 * tail(ranks, std::min(positive, negative)));
}

}  // namespace dtunet::vessel::evaluation
