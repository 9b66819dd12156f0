#include "vessel/evaluation/scores.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "kernels/topology/betti.hpp"
#include "kernels/topology/components.hpp"
#include "kernels/volume/maps.hpp"
#include "tensor/error.hpp"
#include "vessel/evaluation/labels.hpp"
#include "vessel/evaluation/radius.hpp"
#include "vessel/evaluation/statistics.hpp"

namespace dtunet::vessel::evaluation {
namespace {

using kernels::count_foreground;

struct RadiusGroup {
  const char* name;
  double above_mm;
  double most_mm;
};
constexpr RadiusGroup kRadiusGroups[] = {{"radius up to 0.6 mm", 0, 0.6},
                                         {"radius 0.6 to 1.0 mm", 0.6, 1},
                                         {"radius above 1.0 mm", 1, INFINITY}};

/// Covers the rounding of world coordinates, and is far below that of a header's floats.
constexpr double kRoundingMm = 1e-10;

double diagonal_mm(const io::Grid& grid) {
  const io::Point mm = grid.spacing();
  return std::hypot(mm[0] * grid.size[0], mm[1] * grid.size[1], mm[2] * grid.size[2]);
}

/// As "ov_1.0" or "ov_0.75".
std::string name_at(const char* score, double threshold_mm) {
  return threshold_mm == std::floor(threshold_mm) ? fmt::format("{}_{:.1f}", score, threshold_mm)
                                                  : fmt::format("{}_{}", score, threshold_mm);
}

double share_inside(const Points& points, const Tensor& mask, const io::Grid& grid) {
  const double outside = std::ranges::count(values_at(mask, grid, points), 0.0F);
  return points.empty() ? 0 : 1 - outside / points.size();
}

void add_lumen_scores(const Comparison& comparison, Scores& scores) {
  const auto& [grid, predicted, truth, warnings] = comparison;
  double dice = NAN;
  double cldice = NAN;
  if (predicted.is_lumen && truth.is_lumen) {
    dice = 2.0 * count_foreground(kernels::logical_and(predicted.mask, truth.mask)) /
           (count_foreground(predicted.mask) + count_foreground(truth.mask));
    const double precision = share_inside(predicted.centerline, truth.mask, grid);
    const double sensitivity = share_inside(truth.centerline, predicted.mask, grid);
    cldice = precision == 0 ? 0 : 2 * precision * sensitivity / (precision + sensitivity);
  }
  scores.push_back({{"", "dice"}, dice});
  scores.push_back({{"", "cldice"}, cldice});
}

std::optional<kernels::BettiNumbers> topology_of(const Vessels& vessels) {
  return vessels.mask.defined() ? kernels::betti_numbers(vessels.mask) : vessels.topology;
}

void add_topology_errors(const Comparison& comparison, Scores& scores) {
  const auto predicted = topology_of(comparison.predicted);
  const auto truth = topology_of(comparison.truth);
  const bool known = predicted && truth;
  const auto a = predicted.value_or(kernels::BettiNumbers());
  const auto b = truth.value_or(kernels::BettiNumbers());
  const auto add = [&](const char* name, double difference) {
    scores.push_back({{"", name, Better::lower}, known ? std::abs(difference) : NAN});
  };
  add("betti0_error", a.components - b.components);
  add("betti1_error", a.loops - b.loops);
  add("euler_error", a.euler_characteristic() - b.euler_characteristic());
}

/// Scores groups of the two centerlines' points. Their neighbours may lie outside the group.
class LineScorer {
 public:
  /// Whether the point with this index belongs to a group.
  using Member = std::function<bool(size_t)>;

  LineScorer(const Comparison& comparison, const ScoreOptions& options, Scores& scores)
      : comparison_(comparison), options_(options), distances_(comparison), scores_(scores) {}

  void add_whole() {
    const auto all = [](size_t) { return true; };
    add("", all, all);
  }

  void add_by_radius() {
    const Vessels& truth = comparison_.truth;
    if (!truth.is_lumen && truth.radii_mm.empty())
      fail(
          "the truth is a centerline with no radius; give its lumen or a file with radii, or drop "
          "--by-radius");
    const std::vector<double> radii =
        truth.is_lumen ? radii_along(truth.centerline, truth.mask, comparison_.grid)
                       : truth.radii_mm;
    for (const RadiusGroup& group : kRadiusGroups) {
      const auto fits = [&](size_t point) {
        const double mm = radii[point] - kRoundingMm;
        return mm > group.above_mm && mm <= group.most_mm;
      };
      add(group.name, [&](size_t i) { return fits(distances_.of_predicted[i].index); }, fits);
    }
  }

  void add_by_territory(const Tensor& labels) {
    const auto predicted = values_at(labels, comparison_.grid, comparison_.predicted.centerline);
    const auto truth = values_at(labels, comparison_.grid, comparison_.truth.centerline);
    for (const Territory& territory : options_.territories) {
      // A set would take NaN for any of its members.
      const auto has = [&](float label) {
        return !std::isnan(label) && territory.labels.contains(label);
      };
      add(
          territory.name, [&](size_t i) { return has(predicted[i]); },
          [&](size_t i) { return has(truth[i]); });
    }
  }

  /// A predicted point goes with its nearest true one.
  void add_by_true_label() {
    const Vessels& truth = comparison_.truth;
    const size_t first = scores_.size();
    const std::map<float, int64_t> counts = label_counts(truth);
    if (counts.empty()) return;
    const std::vector<float> labels = values_at(truth.labels, comparison_.grid, truth.centerline);
    for (const auto& count : counts) {
      const auto has = [&](size_t point) { return labels[point] == count.first; };
      add(
          group_of_label(count.first),
          [&](size_t i) { return has(distances_.of_predicted[i].index); }, has);
    }
    for (auto& score : std::span(scores_).subspan(first)) score.measure.by_true_label = true;
  }

 private:
  static std::vector<double> mm_of(const std::vector<Neighbour>& neighbours, const Member& member) {
    std::vector<double> mm;
    for (size_t i = 0; i < neighbours.size(); ++i) {
      if (member(i)) mm.push_back(neighbours[i].mm);
    }
    return mm;
  }

  void add(const std::string& group, const Member& of_predicted, const Member& of_truth) {
    const std::vector<double> predicted = mm_of(distances_.of_predicted, of_predicted);
    const std::vector<double> truth = mm_of(distances_.of_truth, of_truth);
    const auto put = [&](const std::string& name, Better better, double value) {
      scores_.push_back({{group, name, better}, value});
    };
    const bool empty = distances_.of_predicted.empty();
    const auto near = [&](const std::vector<double>& all, double threshold) -> double {
      if (empty) return 0;
      return std::ranges::count_if(all, [=](double mm) { return is_within(mm, threshold); });
    };
    const double back = mean(truth);
    const double there = empty ? back : mean(predicted);

    if (group.empty()) put("ascd_mm", Better::lower, (there + back) / 2);
    put("acd_predicted_mm", Better::lower, there);
    put("acd_truth_mm", Better::lower, back);
    for (const double mm : options_.thresholds_mm) {
      put(name_at("ov", mm), Better::higher,
          (near(predicted, mm) + near(truth, mm)) / (predicted.size() + truth.size()));
    }
    for (const double mm : options_.thresholds_mm)
      put(name_at("recall", mm), Better::higher, near(truth, mm) / truth.size());
    put("true_points", Better::neither, truth.size());
  }

  const Comparison& comparison_;
  const ScoreOptions& options_;
  Distances distances_;
  Scores& scores_;
};

}  // namespace

Distances::Distances(const Comparison& comparison) {
  const Points& predicted = comparison.predicted.centerline;
  const Points& truth = comparison.truth.centerline;
  if (truth.empty()) fail("the truth has no vessel to score against; check it and any region");
  of_predicted = nearest(predicted, truth);
  of_truth = predicted.empty()
                 ? std::vector(truth.size(), Neighbour{0, diagonal_mm(comparison.grid)})
                 : nearest(truth, predicted);
}

bool is_within(double mm, double threshold_mm) { return mm < threshold_mm - kRoundingMm; }

Scores score(const Comparison& comparison, const ScoreOptions& options, const Tensor& labels) {
  Scores scores;
  LineScorer lines(comparison, options, scores);
  add_lumen_scores(comparison, scores);
  add_topology_errors(comparison, scores);
  lines.add_whole();
  if (options.by_radius) lines.add_by_radius();
  if (labels.defined()) lines.add_by_territory(labels);
  lines.add_by_true_label();
  add_label_overlaps(comparison, scores);
  return scores;
}

}  // namespace dtunet::vessel::evaluation
