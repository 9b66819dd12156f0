#include "vessel/evaluation/picture.hpp"

#include <algorithm>

#include "vessel/evaluation/scores.hpp"
#include "vessel/geometry/projections.hpp"

namespace dtunet::vessel::evaluation {

io::Picture picture_of(const Comparison& comparison, double threshold_mm) {
  constexpr io::Colour kLumenGrey{56, 56, 56};
  const auto& [grid, predicted, truth, warnings] = comparison;
  const Distances distances(comparison);
  Points found;
  Points missed;
  Points false_points;
  for (size_t i = 0; i < truth.centerline.size(); ++i) {
    const bool near =
        !predicted.centerline.empty() && is_within(distances.of_truth[i].mm, threshold_mm);
    (near ? found : missed).push_back(truth.centerline[i]);
  }
  for (size_t i = 0; i < predicted.centerline.size(); ++i) {
    if (!is_within(distances.of_predicted[i].mm, threshold_mm))
      false_points.push_back(predicted.centerline[i]);
  }

  const Points lumen = truth.is_lumen ? voxel_centres(truth.mask, grid) : Points();
  Points subject = truth.centerline;
  subject.insert(subject.end(), false_points.begin(), false_points.end());
  subject.insert(subject.end(), lumen.begin(), lumen.end());
  Projections views(subject, std::ranges::max(grid.spacing()));
  views.draw(lumen, kLumenGrey);
  views.draw(found, kFound);
  views.draw(false_points, kFalse);
  views.draw(missed, kMissed);
  return views.picture();
}

}  // namespace dtunet::vessel::evaluation
