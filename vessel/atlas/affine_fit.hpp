#pragma once

#include "vessel/atlas/atlas.hpp"

namespace dtunet::vessel {

struct AffineFit {
  /// From the atlas's millimetres to the scan's. It never mirrors.
  io::Affine to_scan;
  /// The template, smoothed to look as sharp as the scan does.
  IntensityVolume head;
  /// The scan's contrast over the template's.
  double gain = 0;
  double degrees = 0;
  /// Along the map's principal axes.
  double least_scale = 0, most_scale = 0;
};

/// How much a scan is smoothed for registration. Population templates are about as blurred.
constexpr double kScanSigmaMm = 4;
/// How far around the brain the template is matched.
constexpr double kSkullMm = 12;

/// The best affine map, wherever the head lies in the smoothed `scan` and however it is turned.
/// Nothing if the scan has no soft tissue with anything around it.
std::optional<AffineFit> fit_affine(const Atlas& atlas, const IntensityVolume& scan);

}  // namespace dtunet::vessel
