#pragma once

#include "vessel/evaluation/scores.hpp"

// Scores over many cases.
namespace dtunet::vessel::evaluation {

struct CaseScores {
  std::string name;
  bool empty = false;  ///< the prediction has no vessel
  Scores scores;
  bool missing = false;  ///< or has no file that can be read, and counts as empty
};

/// Over the cases that have the score.
struct Spread {
  double mean = 0;
  double sd = 0;
  int64_t cases = 0;
};

/// The cases of one method.
struct Cohort {
  Cohort() = default;
  /// An empty prediction has few components and loops, and so may have small errors. Each of its
  /// errors is raised to the largest of any case, so that it improves no mean.
  explicit Cohort(std::vector<CaseScores> scored);

  std::vector<CaseScores> cases;
  std::vector<Measured<Spread>> spreads;
};

struct PairedTest {
  int64_t pairs = 0;
  double difference = 0;  ///< the mean of first - second
  double p_t = 0;
  double p_wilcoxon = 0;
};

/// Over the cases of one name. An empty prediction never wins its pair.
std::vector<Measured<PairedTest>> paired_tests(const Cohort& first, const Cohort& second);

}  // namespace dtunet::vessel::evaluation
