#include "vessel/evaluation/labels.hpp"

#include <cmath>

#include <fmt/core.h>

#include "vessel/evaluation/statistics.hpp"

namespace dtunet::vessel::evaluation {
namespace {

using Counts = std::map<float, int64_t>;

constexpr std::string_view kMeanDice = "label_dice";

/// Calls `visit(index, label)` for each voxel of the side's mask.
template <class Visit>
void for_each_voxel(const Vessels& side, Visit visit) {
  const std::span<uint8_t> mask = side.mask.span<uint8_t>();
  const std::span<float> labels = side.labels.span<float>();
  for (size_t i = 0; i < mask.size(); ++i) {
    if (mask[i] != 0) visit(i, labels[i]);
  }
}

/// For each label, the share of its centerline points that have it on the other side too.
std::map<float, double> shares_matched(const Vessels& own, const Vessels& other,
                                       const io::Grid& grid) {
  const std::vector<float> here = values_at(own.labels, grid, own.centerline);
  const std::vector<float> there = values_at(other.labels, grid, own.centerline);
  Counts points;
  std::map<float, double> shares;
  for (size_t i = 0; i < here.size(); ++i) {
    ++points[here[i]];
    shares[here[i]] += here[i] == there[i] ? 1 : 0;
  }
  for (auto& [label, share] : shares) share /= points[label];
  return shares;
}

}  // namespace

std::string group_of_label(float label) { return fmt::format("label {}", label); }

Counts label_counts(const Vessels& side) {
  constexpr size_t kMostClasses = 255;
  Counts counts;
  if (side.labels.defined()) for_each_voxel(side, [&](size_t, float label) { ++counts[label]; });
  return counts.size() > kMostClasses ? Counts() : counts;
}

void add_label_overlaps(const Comparison& comparison, Scores& scores) {
  const Vessels& predicted = comparison.predicted;
  const Vessels& truth = comparison.truth;
  Counts voxels = label_counts(truth);
  if (voxels.empty() || !predicted.labels.defined() || !predicted.is_lumen || !truth.is_lumen)
    return;
  for (const auto& [label, count] : label_counts(predicted)) voxels[label] += count;
  Counts common;
  const std::span<float> found = predicted.labels.span<float>();
  for_each_voxel(truth, [&](size_t i, float label) { common[label] += found[i] == label ? 1 : 0; });

  std::map<float, double> precisions = shares_matched(predicted, truth, comparison.grid);
  std::map<float, double> sensitivities = shares_matched(truth, predicted, comparison.grid);
  std::vector<double> dices;
  for (const auto& [label, count] : voxels) {
    dices.push_back(2.0 * common[label] / count);
    scores.push_back({{group_of_label(label), "dice"}, dices.back()});
    // A label beside the axis, such as a wall or a bulge, has no centerline on either side.
    const bool has_line = precisions.contains(label) || sensitivities.contains(label);
    const double product = precisions[label] * sensitivities[label];
    const double cldice =
        product == 0 ? 0 : 2 * product / (precisions[label] + sensitivities[label]);
    scores.push_back({{group_of_label(label), "cldice"}, has_line ? cldice : NAN});
  }
  scores.push_back({{"", std::string(kMeanDice)}, mean(dices)});
}

void Labelled::note(const Comparison& comparison) {
  predicted = predicted || label_counts(comparison.predicted).size() > 1;
  truth = truth || label_counts(comparison.truth).size() > 1;
}

void Labelled::sift(Scores& scores) const {
  std::erase_if(scores, [&](const Measured<double>& score) {
    const Measure& measure = score.measure;
    if (measure.name == kMeanDice || (!measure.group.empty() && measure.name.ends_with("dice")))
      return !(predicted && truth);
    return measure.by_true_label && (predicted || !truth);
  });
}

}  // namespace dtunet::vessel::evaluation
