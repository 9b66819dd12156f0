#include "train/scores.hpp"

#include <fmt/core.h>

#include "io/text/csv.hpp"
#include "vessel/evaluation/statistics.hpp"

namespace dtunet::train {
namespace {

Score statistic_of(const std::vector<Score>& scores, double (*statistic)(std::span<const double>)) {
  std::vector<double> dice;
  std::vector<double> overlap;
  for (const Score& score : scores) {
    dice.push_back(score.dice);
    overlap.push_back(score.overlap);
  }
  return {statistic(dice), statistic(overlap)};
}

}  // namespace

Score mean(const std::vector<Score>& scores) {
  return statistic_of(scores, vessel::evaluation::mean);
}

Score spread(const std::vector<Score>& scores) {
  return scores.size() < 2 ? Score() : statistic_of(scores, vessel::evaluation::standard_deviation);
}

FoldSummary::FoldSummary(const std::vector<FoldScores>& folds) {
  std::vector<Score> cases;
  std::vector<Score> means;
  for (const FoldScores& fold : folds) {
    cases.insert(cases.end(), fold.best.scores.begin(), fold.best.scores.end());
    means.push_back(train::mean(fold.best.scores));
  }
  mean = train::mean(cases);
  spread_of_cases = spread(cases);
  spread_of_folds = spread(means);
}

std::string scores_csv(const std::vector<FoldScores>& folds) {
  std::string csv = "row,fold,step,case,dice,overlap\n";
  const auto add = [&](const std::string& first_columns, const Score& score) {
    csv += fmt::format("{},{:.6f},{:.6f}\n", first_columns, score.dice, score.overlap);
  };
  for (const auto& [fold, best] : folds) {
    for (size_t i = 0; i < best.scores.size(); ++i)
      add(fmt::format("case,{},{},{}", fold, best.step, io::csv_text(best.names[i])),
          best.scores[i]);
  }
  for (const auto& [fold, best] : folds)
    add(fmt::format("fold,{},{},", fold, best.step), mean(best.scores));
  const FoldSummary all(folds);
  add("mean,,,", all.mean);
  add("sd_of_cases,,,", all.spread_of_cases);
  if (folds.size() > 1) add("sd_of_folds,,,", all.spread_of_folds);
  return csv;
}

}  // namespace dtunet::train
