#include "train/history.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include "train/recipe/stages.hpp"

namespace dtunet::train {

bool History::ends_with_validation() const {
  return !validations.empty() && validations.back().step == steps();
}

const Validation* History::best(const Recipe& recipe) const {
  if (validations.empty()) return nullptr;
  const int64_t begin = stage_at(recipe, validations.back().step - 1).begin;
  return &*std::ranges::max_element(
      validations.rbegin(), validations.rend(), {}, [&](const Validation& it) {
        return it.step > begin ? mean(it.scores).merit(recipe.target) : -1;
      });
}

double History::recent_loss() const {
  if (losses.empty()) return 0;
  const int64_t count = std::min<int64_t>(steps(), 20);
  return std::accumulate(losses.end() - count, losses.end(), 0.0) / static_cast<double>(count);
}

double History::median_seconds(const Recipe& recipe) const {
  if (seconds.empty()) return 0;
  std::vector<float> sorted(seconds.begin() + stage_at(recipe, steps() - 1).begin, seconds.end());
  const auto middle = sorted.begin() + std::ssize(sorted) / 2;
  std::ranges::nth_element(sorted, middle);
  return *middle;
}

std::string History::to_csv() const {
  std::string csv = "step,loss,seconds,dice,overlap\n";
  auto next = validations.begin();
  for (int64_t i = 0; i < steps(); ++i) {
    csv += fmt::format("{},{},{:.6f},", i + 1, losses[i], seconds[i]);
    if (next != validations.end() && next->step == i + 1) {
      const Score score = mean((next++)->scores);
      csv += fmt::format("{:.6f},{:.6f}\n", score.dice, score.overlap);
    } else {
      csv += ",\n";
    }
  }
  return csv;
}

}  // namespace dtunet::train
