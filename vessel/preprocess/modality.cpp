#include "vessel/preprocess/modality.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

#include "kernels/device/extent.hpp"
#include "kernels/topology/components.hpp"
#include "kernels/volume/crop.hpp"
#include "kernels/volume/distance.hpp"
#include "kernels/volume/maps.hpp"
#include "vessel/preprocess/sorted_values.hpp"

namespace dtunet::vessel {
namespace {

using io::StatedModality;
using models::Modality;

double share(Sorted part, Sorted whole) {
  return static_cast<double>(part.size()) / static_cast<double>(whole.size());
}

/// The narrowest interval that holds a third of the values: the commonest tissue.
struct Peak {
  float centre = 0;
  float width = 0;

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

struct Voxel {
  float value;
  std::array<float, 3> place;
};

/// Evenly spaced finite voxels, by value.
std::vector<Voxel> voxels_of(const Tensor& scan) {
  const int64_t stride = sampling_stride(scan.count(), 60'000);
  const kernels::Extent size = kernels::Extent::of(scan);
  std::vector<Voxel> voxels;
  int64_t index = 0;
  for (const float value : kernels::every_nth(scan, stride).to_vector<float>()) {
    const int64_t row = index / size.w;
    const int64_t slice = row / size.h;
    const auto at = [](int64_t position) { return static_cast<float>(position); };
    if (std::isfinite(value))
      voxels.push_back({value, {at(index % size.w), at(row % size.h), at(slice)}});
    index += stride;
  }
  std::ranges::sort(voxels, {}, &Voxel::value);
  return voxels;
}

std::vector<float> values_of(const std::vector<Voxel>& voxels) {
  std::vector<float> values(voxels.size());
  std::ranges::transform(voxels, values.begin(), &Voxel::value);
  return values;
}

/// Those within a standard deviation of the signal's centre along each axis. However much air,
/// padding or bone a scan has, they are mostly soft tissue.
std::vector<Voxel> middle_of(const std::vector<Voxel>& voxels) {
  const float dark = voxels[voxels.size() / 100].value;
  const float bright = voxels[voxels.size() * 9 / 10].value;
  std::vector<Voxel> middle = voxels;
  for (int axis = 0; axis < 3; ++axis) {
    double mass = 0;
    double first = 0;
    double second = 0;
    for (const auto& [value, place] : voxels) {
      const double weight = static_cast<double>(std::clamp(value, dark, bright)) - dark;
      mass += weight;
      first += weight * place[axis];
      second += weight * place[axis] * place[axis];
    }
    const double centre = first / mass;
    const double reach = std::sqrt(second / mass - centre * centre) + 0.5;
    std::erase_if(middle,
                  [&](const Voxel& voxel) { return std::abs(voxel.place[axis] - centre) > reach; });
  }
  return middle.size() < 100 ? voxels : middle;
}

/// The share of the lowest value within the box around the others, which leaves padding out.
double black_share_of(const std::vector<Voxel>& voxels) {
  const auto others = std::ranges::upper_bound(voxels, voxels.front().value, {}, &Voxel::value);
  if (others == voxels.end()) return 1;
  std::vector<Voxel> black(voxels.begin(), others);
  for (int axis = 0; axis < 3; ++axis) {
    const auto place = [=](const Voxel& voxel) { return voxel.place[axis]; };
    const auto box = std::ranges::minmax_element(others, voxels.end(), {}, place);
    std::erase_if(black, [&](const Voxel& voxel) {
      return place(voxel) < place(*box.min) || place(voxel) > place(*box.max);
    });
  }
  return static_cast<double>(black.size()) / (std::ssize(black) + (voxels.end() - others));
}

struct Sample {
  explicit Sample(const Tensor& scan) {
    std::vector<Voxel> voxels = voxels_of(scan);
    all = values_of(voxels);
    if (all.empty()) return;
    black_share = black_share_of(voxels);
    for (const float fill : {all.front(), 0.0F}) {
      if (share(between(all, fill, fill), all) > 0.05)
        std::erase_if(voxels, [=](const Voxel& voxel) { return voxel.value == fill; });
    }
    measured = values_of(voxels);
    floor = std::min(quantile(all, 0.01), 0.0F);
    if (!voxels.empty()) tissue = peak_of(values_of(middle_of(voxels)));
  }

  /// The share of the head, as against the air around it, that is at least so bright.
  double head_share(float least) const {
    return share(between(measured, std::min(least, all.back()), INFINITY),
                 between(measured, (floor + tissue.centre) / 2, INFINITY));
  }

  std::vector<float> all;
  /// Without the constants that padding and masking leave: zero and the lowest value, if frequent.
  std::vector<float> measured;
  float floor = 0;  // the value of no signal
  double black_share = 0;
  Peak tissue;
};

/// Even a noisy CT keeps a third of its tissue within this many Hounsfield units.
constexpr float kWidestCtPeak = 100;

/// A scan that was scaled only passes through air's value, on the way to its own air.
bool has_hounsfield_air(const Sample& scan) {
  const Sorted air = between(scan.all, -1100, -900);
  return share(air, scan.all) >= 0.002 && air.size() >= between(scan.measured, -1900, -1200).size();
}

bool has_soft_tissue(const Sample& scan) {
  const Sorted body = between(scan.all, -500, INFINITY);
  if (body.empty()) return false;
  // A crop of the skull base is mostly bone.
  const Sorted soft = between(body, -130, 130);
  const Peak tissue = peak_of(share(soft, body) > 0.1 ? between(body, -500, 300) : body);
  return tissue.within(-130, 100) && tissue.width < kWidestCtPeak;
}

/// 1024, or 1000 as some scanners have it, if that puts narrow tissue at the value of brain.
float offset_of(const Sample& scan) {
  if (!scan.tissue.within(1000, 1120) || scan.tissue.width > 70) return 0;
  return scan.tissue.centre < 1045 ? 1000 : 1024;
}

/// MR is a magnitude. Resampling makes it undershoot, but by less.
bool crosses_zero(const Sample& scan) {
  return share(between(scan.measured, -INFINITY, -std::abs(scan.tissue.centre) / 4),
               scan.measured) > 0.005;
}

/// What gives away CT at any scale; null if nothing does. In MR, tissue varies by a tenth of its
/// signal or more, and only vessels are far brighter.
const char* sign_of_ct(const Sample& scan) {
  const Peak& tissue = scan.tissue;
  if (tissue.width <= 0.06F * (tissue.centre - scan.floor))
    return "its tissue is as even as in CT, at another value";
  // A display window that makes the tissue look less even also cuts the air off.
  const bool is_cut = scan.black_share > 0.015;
  if (scan.head_share(tissue.centre + 6 * tissue.width) > (is_cut ? 0.06 : 0.15))
    return "it shows bright bone as CT does, through a display window";
  return nullptr;
}

/// A skull or a brain would be thicker than vessels are.
bool is_thin(const Tensor& rest) {
  const int64_t voxels = kernels::count_foreground(rest);
  // On fine voxels vessels are thick too, but they fill little of the box around them.
  return 10 * voxels < kernels::bounding_box(rest).extent.voxels() ||
         kernels::count_foreground(kernels::erode(rest, 3)) <= voxels / 4;
}

ModalityGuess lost_units(const char* reason) {
  return {.modality = {}, .reason = reason, .lost_units = true};
}

/// For a scan without air at -1000, of which its files say nothing or that it is CT.
ModalityGuess guess_without_air(const Sample& scan, bool is_ct) {
  const Peak& tissue = scan.tissue;
  const bool may_be_brain = tissue.within(15, 60) && tissue.width < kWidestCtPeak;
  if (may_be_brain && quantile(scan.measured, 0.001) < 0 && peak_of(scan.measured).within(15, 60)) {
    if (scan.all.back() < 1000 && scan.head_share(INFINITY) > 0.02)
      return lost_units("it was clipped to a display window, where bone looks like blood");
    return {Modality::ct, "its tissue has the Hounsfield value of brain, with negative noise"};
  }
  if (const char* sign = sign_of_ct(scan)) return lost_units(sign);
  // CT has few dark parts without air, and in those its noise crosses zero.
  const bool has_dark_parts = share(between(scan.measured, -INFINITY, tissue.centre / 2),
                                    scan.measured) > (scan.all.front() < 0 ? 0.25 : 0.05);
  const bool is_8_bit = scan.all.front() >= 0 && scan.all.back() <= 255;
  if (is_ct) {
    if (may_be_brain && !is_8_bit) return {Modality::ct, "its files say so"};
    return lost_units("its tissue has other values");
  }
  // A standardised scan also has negative values, but within a unit or two.
  const bool is_signed = crosses_zero(scan) && tissue.width > 2;
  if (is_signed || (may_be_brain && !has_dark_parts && !is_8_bit))
    return {{}, "its tissue could be in Hounsfield units or MR's own"};
  return {Modality::mr, "its tissue is spread as in MR and is not in Hounsfield units"};
}

}  // namespace

ModalityGuess guess_modality(const Tensor& scan, StatedModality stated) {
  if (stated == StatedModality::other) return {{}, "its files say that it is neither CT nor MR"};
  const Sample sample(scan);
  const Sorted all = sample.all;
  const Sorted measured = sample.measured;
  if (all.empty()) return {{}, "it has hardly any finite voxels"};
  const bool has_air = has_hounsfield_air(sample);
  const bool is_blank = share(measured, all) < 0.1;
  if (measured.empty() || measured.front() == measured.back())
    return {{}, "it has at most two values, like a mask, which `dtunet graph` takes"};
  if (has_air && has_soft_tissue(sample)) {
    if (stated == StatedModality::mr) return {{}, "its files say MR, but it has air at -1000"};
    return {Modality::ct, "it has air and soft tissue at their Hounsfield values"};
  }
  if (is_blank && is_thin(kernels::threshold(scan, quantile(all, 0.5))))
    return {{}, "it shows vessels alone on a blank background", true};
  if (stated == StatedModality::mr && !has_air) return {Modality::mr, "its files say so"};
  if (const float offset = offset_of(sample); offset != 0) {
    return {.modality = Modality::ct,
            .reason = fmt::format("its tissue has the Hounsfield value of brain, plus {}", offset),
            .offset = offset};
  }
  if (has_air) return lost_units("its air is at -1000 and its tissue far from 40");
  return guess_without_air(sample, stated == StatedModality::ct);
}

bool looks_like_offset_ct(const Tensor& scan) { return offset_of(Sample(scan)) != 0; }

float air_limit(const Tensor& scan) {
  const Sample sample(scan);
  const float air = std::max(sample.floor, -1024.0F);  // CT is padded with less
  return air + 0.3F * (sample.tissue.centre - air);
}

}  // namespace dtunet::vessel
