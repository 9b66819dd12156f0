#include "vessel/modality.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "kernels/topology/components.hpp"
#include "kernels/volume/distance.hpp"
#include "kernels/volume/maps.hpp"

namespace dtunet::vessel {
namespace {

using models::Modality;

/// Intensities in ascending order.
using Sorted = std::span<const float>;

std::vector<float> sorted_sample(const Tensor& scan) {
  constexpr int64_t kSamples = 30'000;
  // A stride that shares a factor with the scan's size would visit only some of its columns.
  int64_t stride = scan.count() / kSamples + 1;
  while (std::gcd(stride, scan.count()) != 1) ++stride;
  std::vector<float> sample = kernels::every_nth(scan, stride).to_vector<float>();
  std::erase_if(sample, [](float value) { return !std::isfinite(value); });
  std::ranges::sort(sample);
  return sample;
}

Sorted between(Sorted values, float low, float high) {
  return {std::ranges::lower_bound(values, low), std::ranges::upper_bound(values, high)};
}

double share(Sorted part, Sorted whole) {
  return static_cast<double>(part.size()) / static_cast<double>(whole.size());
}

float quantile(Sorted values, double fraction) {
  return values[static_cast<size_t>(fraction * static_cast<double>(values.size()))];
}

/// Drops the constants that padding and masking leave: zero and the lowest value, if frequent.
std::vector<float> without_fill(Sorted all) {
  std::vector<float> rest(all.begin(), all.end());
  for (const float fill : {all.front(), 0.0F}) {
    if (share(between(all, fill, fill), all) > 0.05) std::erase(rest, fill);
  }
  return rest;
}

/// The narrowest interval that holds a third of the values: the commonest tissue.
struct Peak {
  float centre;
  float width;

  bool within(float low, float high) const { return centre >= low && centre <= high; }
};

Peak peak_of(Sorted values) {
  const size_t third = values.size() / 3;
  size_t best = 0;
  for (size_t first = 1; first + third < values.size(); ++first) {
    if (values[first + third] - values[first] < values[best + third] - values[best]) best = first;
  }
  return {values[best + third / 2], values[best + third] - values[best]};
}

/// Even a noisy CT keeps a third of its tissue within this many Hounsfield units.
constexpr float kWidestCtPeak = 100;

bool has_air_and_soft_tissue(Sorted all) {
  const Sorted body = between(all, -500, INFINITY);
  const Sorted air = between(all, -1100, -900);
  if (body.empty() || share(air, all) < 0.002) return false;
  // A scan that was scaled twice only passes through air's value, on the way to its own air.
  if (between(all, -1900, -1200).size() > air.size()) return false;
  const Peak tissue = peak_of(body);
  return tissue.within(-130, 100) && tissue.width < kWidestCtPeak;
}

bool has_offset_soft_tissue(Sorted measured) {
  const Sorted body = between(measured, 500, INFINITY);
  if (body.empty() || share(body, measured) < 0.1) return false;
  const Peak tissue = peak_of(body);
  return tissue.within(990, 1100) && tissue.width < 60;
}

/// MR tissue is a moderately wide peak above the darkest voxels, whatever the scale and offset.
/// Rescaled CT has a far narrower one, or with its bone a far wider one.
bool has_mr_tissue(Sorted all, Sorted measured) {
  const float dark = quantile(all, 0.01);
  // Air may be most of the voxels but is little of the signal, whose median lies in tissue.
  std::vector<double> signal(measured.size());
  std::transform_inclusive_scan(
      measured.begin(), measured.end(), signal.begin(), std::plus(),
      [=](float value) { return std::max(value - dark, 0.0F); }, 0.0);
  const float typical =
      measured[std::ranges::lower_bound(signal, signal.back() / 2) - signal.begin()];
  if (typical <= dark) return false;
  const Peak tissue = peak_of(between(measured, dark + 0.25F * (typical - dark), INFINITY));
  const float relative_width = tissue.width / (tissue.centre - dark);
  return relative_width > 0.08F && relative_width < 0.6F;
}

/// The share of voxels well below zero. Resampling makes MR undershoot too, but by less.
double negative_share(Sorted measured, Peak commonest) {
  return share(between(measured, -INFINITY, -commonest.centre / 4), measured);
}

bool is_ct_brain(Sorted measured, Peak commonest) {
  return commonest.within(15, 60) && quantile(measured, 0.85) < 100 &&
         negative_share(measured, commonest) > 0.005;
}

/// Air in MR is the magnitude of noise, far darker than the head. Brain in CT is as dark beside
/// bone, but if it were spread as widely it would cross zero.
bool is_mr_air(Sorted measured, Peak commonest) {
  return commonest.width > 0.45F * commonest.centre &&
         negative_share(measured, commonest) < 0.002 &&
         quantile(measured, 0.85) > 4 * commonest.centre;
}

/// For a scan that is mostly one value. A skull or a brain would be thicker than vessels are.
ModalityGuess guess_on_blank(const Tensor& scan, float blank, Sorted measured) {
  if (measured.empty() || measured.front() == measured.back())
    return {{}, "it has at most two values, like a mask, which `dtunet graph` takes"};
  const Tensor rest = kernels::threshold(scan, blank);
  if (kernels::count_foreground(kernels::erode(rest, 3)) > kernels::count_foreground(rest) / 4)
    return {{}, "most of it is blank, and the rest is more than vessels"};
  return {{}, "it shows vessels alone on a blank background", true};
}

}  // namespace

ModalityGuess guess_modality(const Tensor& scan) {
  const std::vector<float> all = sorted_sample(scan);
  if (all.empty()) return {{}, "it has hardly any finite voxels"};
  if (has_air_and_soft_tissue(all)) {
    return {Modality::ct, "it has air and soft tissue at their Hounsfield values"};
  }
  const std::vector<float> measured = without_fill(all);
  if (share(measured, all) < 0.1) return guess_on_blank(scan, quantile(all, 0.5), measured);

  if (has_offset_soft_tissue(measured)) {
    return {{}, "it looks like CT stored with an offset of 1024, which must be subtracted first"};
  }
  const Peak tissue = peak_of(measured);
  // A standardised scan also peaks near zero, but within a unit or two.
  const bool could_be_hounsfield = tissue.within(-130, 100) && tissue.width < kWidestCtPeak &&
                                   (tissue.centre > 10 || tissue.width > 2);
  if (could_be_hounsfield) {
    if (is_ct_brain(measured, tissue)) {
      return {Modality::ct, "its tissue has the Hounsfield value of brain, with negative noise"};
    }
    if (!is_mr_air(measured, tissue))
      return {{}, "its tissue could be in Hounsfield units or MR's own"};
  }
  if (share(between(all, all.back(), all.back()), measured) > 0.02) {
    return {.modality = {},
            .reason = "it was clipped to a display window, which hides its units",
            .lost_units = true};
  }
  if (has_mr_tissue(all, measured)) {
    return {Modality::mr, "its tissue is spread as in MR and is not in Hounsfield units"};
  }
  return {.modality = {},
          .reason = "its intensities are neither Hounsfield units nor spread as in MR",
          .lost_units = true};
}

bool looks_like_offset_ct(const Tensor& scan) {
  const std::vector<float> all = sorted_sample(scan);
  return !all.empty() && !has_air_and_soft_tissue(all) && has_offset_soft_tissue(without_fill(all));
}

}  // namespace dtunet::vessel
