#pragma once

#include "vessel/lumen/segment.hpp"

// What a graph cut must know beforehand: how far to look, and what is bright and what is dark.
namespace dtunet::vessel::lumen {

/// Sections along a path, as far apart as suits the vessel, with a rough radius and intensities.
Segment survey(const Path& path, const Scan& scan, double most_noise);

/// What holds for a whole scan, and one short segment cannot tell.
struct Surroundings {
  double noise = HUGE_VAL;
  /// A little below the usual background. What is darker, such as the air of a sinus, would draw a
  /// wall's half height down into the tissue.
  double darkest = -HUGE_VAL;
};
Surroundings surroundings_of(const std::vector<Segment>& segments, const Scan& scan);

/// Measures the intensities inside and outside again, about the present circles.
void measure_intensities(Segment& segment, const Scan& scan);

}  // namespace dtunet::vessel::lumen
