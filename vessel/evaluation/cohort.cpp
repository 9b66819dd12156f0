#include "vessel/evaluation/cohort.hpp"

#include <algorithm>
#include <cmath>

#include "vessel/evaluation/statistics.hpp"

namespace dtunet::vessel::evaluation {
namespace {

std::vector<Measure> measures_of(const std::vector<CaseScores>& cases) {
  std::vector<Measure> measures;
  for (const CaseScores& one : cases) {
    for (const auto& score : one.scores) {
      if (std::ranges::count(measures, score.measure) == 0) measures.push_back(score.measure);
    }
  }
  return measures;
}

double value_of(const CaseScores& one, const Measure& measure) {
  const auto found = std::ranges::find(one.scores, measure, &Measured<double>::measure);
  return found == one.scores.end() ? NAN : found->value;
}

std::vector<double> values_of(const std::vector<CaseScores>& cases, const Measure& measure) {
  std::vector<double> values;
  for (const CaseScores& one : cases) {
    if (const double value = value_of(one, measure); !std::isnan(value)) values.push_back(value);
  }
  return values;
}

/// NaN unless both have the score.
double difference_of(const CaseScores& first, const CaseScores& second, const Measure& measure) {
  const double difference = value_of(first, measure) - value_of(second, measure);
  const double lead = measure.better == Better::higher ? difference : -difference;
  return (first.empty && lead > 0) || (second.empty && lead < 0) ? 0 : difference;
}

}  // namespace

Cohort::Cohort(std::vector<CaseScores> scored) : cases(std::move(scored)) {
  for (CaseScores& one : cases) {
    for (auto& [measure, value] : one.scores) {
      if (one.empty && measure.better == Better::lower && !std::isnan(value))
        value = std::ranges::max(values_of(cases, measure));
    }
  }
  for (const Measure& measure : measures_of(cases)) {
    const std::vector<double> values = values_of(cases, measure);
    spreads.push_back({measure, {mean(values), standard_deviation(values), std::ssize(values)}});
  }
}

std::vector<Measured<PairedTest>> paired_tests(const Cohort& first, const Cohort& second) {
  std::vector<Measured<PairedTest>> tests;
  for (const Measure& measure : measures_of(first.cases)) {
    if (measure.better == Better::neither) continue;
    std::vector<double> differences;
    for (const CaseScores& one : first.cases) {
      const auto other = std::ranges::find(second.cases, one.name, &CaseScores::name);
      if (other != second.cases.end()) differences.push_back(difference_of(one, *other, measure));
    }
    std::erase_if(differences, [](double difference) { return std::isnan(difference); });
    tests.push_back({measure,
                     {std::ssize(differences), mean(differences), t_test(differences),
                      signed_rank_test(differences)}});
  }
  return tests;
}

}  // namespace dtunet::vessel::evaluation
