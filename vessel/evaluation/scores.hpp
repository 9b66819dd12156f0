#pragma once

#include <string>
#include <vector>

#include "vessel/evaluation/territories.hpp"
#include "vessel/evaluation/vessels.hpp"

// The scores of one case. docs/evaluation.md defines them.
namespace dtunet::vessel::evaluation {

enum class Better { higher, lower, neither };

struct Measure {
  std::string group;  ///< empty for the whole case
  std::string name;
  Better better = Better::higher;
  bool by_true_label = false;  ///< the group is the points of one of the truth's labels

  bool operator==(const Measure&) const = default;
};

template <class Value>
struct Measured {
  Measure measure;
  Value value;
};

/// NaN where the case has none, as for the Dice of a centerline.
using Scores = std::vector<Measured<double>>;

struct ScoreOptions {
  std::vector<double> thresholds_mm{1.0, 1.5};
  bool by_radius = false;
  std::vector<Territory> territories;
};

/// How far each point of the two centerlines lies from the other line.
struct Distances {
  /// From an empty prediction, all is as far as the volume's diagonal. Fails for an empty truth.
  explicit Distances(const Comparison& comparison);

  std::vector<Neighbour> of_predicted;
  std::vector<Neighbour> of_truth;
};

/// A distance that equals the threshold is not within it.
bool is_within(double mm, double threshold_mm);

/// `labels` is the u8 or f32 volume of the territories on the comparison's grid, if there is one.
/// Sides with labels get both kinds of score by label, among which `Labelled` chooses.
Scores score(const Comparison& comparison, const ScoreOptions& options = {},
             const Tensor& labels = {});

}  // namespace dtunet::vessel::evaluation
