#include "vessel/preprocess/levels.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/topology/components.hpp"
#include "kernels/volume/crop.hpp"
#include "kernels/volume/distance.hpp"
#include "kernels/volume/maps.hpp"
#include "kernels/volume/percentiles.hpp"
#include "kernels/volume/resample.hpp"
#include "tensor/error.hpp"
#include "vessel/geometry/coarse.hpp"
#include "vessel/preprocess/sorted_values.hpp"

namespace dtunet::vessel {
namespace {

using namespace kernels;

/// Half the signal of a scan that shows vessels alone lies above so many units.
constexpr float kBloodOfVesselsAlone = 3.3F;

std::vector<float> sorted_sample(const Tensor& scan) {
  std::vector<float> sample =
      every_nth(scan, sampling_stride(scan.count(), 200'000)).to_vector<float>();
  std::erase_if(sample, [](float value) { return !std::isfinite(value); });
  std::ranges::sort(sample);
  return sample;
}

/// Air, or the faint rim of a mask, may be most of the voxels but is little of the signal.
float median_of_signal(Sorted values, float dark) {
  std::vector<double> signal(values.size());
  std::transform_inclusive_scan(
      values.begin(), values.end(), signal.begin(), std::plus(),
      [=](float value) { return std::max(value - dark, 0.0F); }, 0.0);
  const size_t above = std::ranges::lower_bound(signal, signal.back() / 2) - signal.begin();
  if (above == 0) return values.front();
  const double share =
      (signal.back() / 2 - signal[above - 1]) / (signal[above] - signal[above - 1]);
  return std::lerp(values[above - 1], values[above], static_cast<float>(share));
}

/// A ball of 4 mm radius fits into most of a brain, but into few vessels.
bool shows_vessels_alone(const Tensor& scan, const io::Grid& grid, float blank) {
  const Tensor shown = threshold(resample(threshold(scan, blank), extent_at(grid, 1)), 0.25F);
  const int64_t voxels = count_foreground(shown);
  const bool padded_crop = 10 * voxels > 9 * bounding_box(shown).extent.voxels() && voxels > 1000;
  return !padded_crop && 4 * count_foreground(erode(shown, 4)) <= voxels;
}

}  // namespace

Levels tissue_levels(const Tensor& scan, const io::Grid& grid) {
  std::vector<float> measured = sorted_sample(scan);
  if (measured.empty()) fail("every voxel is NaN or infinite: check how the scan was exported");
  const float blank = quantile(measured, 0.5);
  const bool mostly_blank = 2 * between(measured, blank, blank).size() > measured.size();
  if (mostly_blank && shows_vessels_alone(scan, grid, blank)) {
    // The sample has too few of their voxels.
    const std::vector<float> bright =
        percentiles(scan, {3, 9, 16, 22, 28, 34, 41, 47, 53, 59, 66, 72, 78, 84, 91, 97}, blank);
    if (bright.empty()) {
      fail("no voxel is brighter than the background of {}: check that the scan is an angiogram",
           blank);
    }
    return {blank, blank + (median_of_signal(bright, blank) - blank) / kBloodOfVesselsAlone};
  }

  // Padding and masks leave zeros, or a fill value below all else.
  for (const float fill : {measured.front(), 0.0F}) {
    if (between(measured, fill, fill).size() < measured.size()) std::erase(measured, fill);
  }
  // MR is a magnitude, so zero is no signal unless the scan has been shifted.
  const float darkest = quantile(measured, 0.005);
  const float dark = darkest < 0 || darkest > 0.8F * quantile(measured, 0.5) ? darkest : 0;
  // Mean shift with a median, from the middle of the signal to the nearest peak.
  float tissue = median_of_signal(measured, dark);
  for (int round = 0; round < 8; ++round) {
    const float reach = 0.4F * (tissue - dark);
    tissue = quantile(between(measured, tissue - reach, tissue + reach), 0.5);
  }
  // After subtraction the commonest value is noise around nothing, which must not be blown up.
  const float noise = 1.48F * (quantile(between(measured, tissue, INFINITY), 0.5) - tissue);
  const float unit = std::max({tissue - dark, std::min(3.5F * noise, 1.5F * (tissue - dark)),
                               (quantile(measured, 0.9995) - tissue) / 12});
  if (!(unit > 0)) fail("the scan is constant at {}: check that it is an angiogram", tissue);
  return {tissue - unit, tissue};
}

}  // namespace dtunet::vessel
