#pragma once

#include <map>

#include "vessel/evaluation/scores.hpp"

// Scores of masks whose values name the vessels.
namespace dtunet::vessel::evaluation {

/// As "label 3".
std::string group_of_label(float label);

/// How many voxels of a side's mask have each label. Empty for lines, and for so many labels that
/// they number pieces.
std::map<float, int64_t> label_counts(const Vessels& side);

/// Dice and clDice of each label against the same label, and the mean of the first.
void add_label_overlaps(const Comparison& comparison, Scores& scores);

/// Which sides have several labels, in any of a method's cases.
struct Labelled {
  bool predicted = false;
  bool truth = false;

  void note(const Comparison& comparison);

  /// If both have, labels are compared. If only the truth has, they are groups of its points.
  /// Removes the scores of the other kind.
  void sift(Scores& scores) const;
};

}  // namespace dtunet::vessel::evaluation
