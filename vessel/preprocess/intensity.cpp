#include "vessel/preprocess/intensity.hpp"

#include "kernels/topology/components.hpp"
#include "kernels/volume/maps.hpp"
#include "kernels/volume/moments.hpp"
#include "kernels/volume/percentiles.hpp"
#include "tensor/error.hpp"

namespace dtunet::vessel {

namespace {

/// Whether `low` is a negative fill value, set apart from all that was measured by over `least_gap`
/// times the way from there to the median.
bool is_padding(const Tensor& scan, float low, float least_gap = 1) {
  if (low >= 0) return false;
  const std::vector<float> rest = kernels::percentiles(scan, {0, 50}, low);
  return !rest.empty() && rest[0] - low > least_gap * (rest[1] - rest[0]);
}

std::vector<float> finite_percentiles(const Tensor& scan, const std::vector<double>& percents) {
  std::vector<float> found = kernels::percentiles(scan, percents);
  if (found.empty()) fail("every voxel is NaN or infinite: check how the scan was exported");
  return found;
}

}  // namespace

IntensityRange percentile_range(const Tensor& scan, double low_percent, double high_percent) {
  std::vector<float> ends = finite_percentiles(scan, {low_percent, high_percent});
  if (is_padding(scan, ends[0]))
    ends = kernels::percentiles(scan, {low_percent, high_percent}, ends[0]);
  if (ends[1] > ends[0]) return {ends[0], ends[1]};

  // Vessels fill about a hundredth of a head scan, so their brightest tenth is its top thousandth.
  constexpr double kPercentOfVessels = 90;
  const std::vector<float> bright = kernels::percentiles(scan, {kPercentOfVessels}, ends[0]);
  if (bright.empty()) {
    fail("no voxel is brighter than the background of {}: check that the scan is an angiogram",
         ends[0]);
  }
  return {ends[0], bright[0]};
}

IntensityRange z_score_range(const Tensor& scan) {
  // Not the very darkest voxel, which may be an outlier.
  constexpr double kBackgroundPercent = 0.5;
  // Enough to tell -2000 from the air of a CT that is mostly tissue.
  constexpr float kLeastGap = 0.5;
  const std::vector<float> dark = finite_percentiles(scan, {0, kBackgroundPercent});
  const kernels::Background background =
      is_padding(scan, dark[0], kLeastGap)
          ? kernels::Background{kernels::percentiles(scan, {kBackgroundPercent}, dark[0])[0],
                                dark[0]}
          : kernels::Background{dark[1]};
  const std::vector<float> values = kernels::moments(scan, background).to_vector<float>();
  const kernels::Moments found{values.data()};
  if (found.least() == found.most() || found.deviation() == 0) {
    fail("the scan is constant at {}, so it has no Z-scores: check that it is an angiogram",
         found.mean());
  }
  return {background.value, found.most(),
          ZScore{found.mean(), found.deviation(), background.padding}};
}

IntensityRange intensity_range(const Tensor& scan, const models::IntensityScaling& scaling) {
  if (scaling.kind == models::IntensityScaling::Kind::z_score) return z_score_range(scan);
  return scaling.kind == models::IntensityScaling::Kind::percentiles
             ? percentile_range(scan, scaling.low, scaling.high)
             : IntensityRange{static_cast<float>(scaling.low), static_cast<float>(scaling.high)};
}

Tensor signal_of(const Tensor& scan, IntensityRange range, const Tensor& allowed) {
  Tensor signal = kernels::threshold(scan, range.low, allowed);
  // What is left of a stripped CT reaches below the zeros around it.
  if (range.z_score && range.low < 0 && range.high > 0) {
    signal = kernels::logical_and_not(signal, kernels::in_range(scan, 0, 0));
  }
  if (kernels::count_foreground(signal) > 0) return signal;
  fail(
      "no voxel {}is brighter than {}, so there is nothing to find; check the units and the "
      "modality",
      allowed.defined() ? "inside the mask " : "", range.low);
}

Tensor normalize(const Tensor& scan, IntensityRange range) {
  if (const auto& z = range.z_score) {
    return kernels::standardise(scan, {range.low, z->padding}, z->mean, z->deviation);
  }
  if (!(range.low < range.high)) {
    fail("the intensity range {} to {} is empty: its low end must be below its high end", range.low,
         range.high);
  }
  return kernels::rescale_to_unit(scan, range.low, range.high);
}

}  // namespace dtunet::vessel
