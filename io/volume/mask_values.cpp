#include "io/volume/mask_values.hpp"

#include <algorithm>
#include <cmath>

#include "io/overrides.hpp"
#include "tensor/error.hpp"

namespace dtunet::io {
namespace {

using Values = std::span<float>;

/// A slope that spreads labels over eight bits moves them by less.
constexpr float kRounding = 0.1F;

bool is_set(float value) { return value < 0 || value > 0; }

/// Of the values that are neither zero nor NaN.
struct Range {
  explicit Range(Values values) {
    for (const float value : values) {
      if (!is_set(value)) continue;
      least = std::min(least, value);
      most = std::max(most, value);
      if (std::abs(value - std::rint(value)) > kRounding) fraction = value;
    }
  }

  float least = INFINITY;
  float most = -INFINITY;
  std::optional<float> fraction;
};

/// Labels fill regions. In a scan, and at the rim of a resampled mask, most neighbours differ.
bool is_graded(const Tensor& volume, float top) {
  constexpr int64_t kFewestToTell = 50;
  const Values values = volume.span<float>();
  int64_t pairs = 0;
  int64_t unequal = 0;
  for (const int64_t step : {int64_t{1}, volume.size(2), volume.size(2) * volume.size(1)}) {
    for (int64_t i = step; i < std::ssize(values); ++i) {
      const float a = values[i - step];
      const float b = values[i];
      if (!(std::abs(a) > kRounding && std::abs(b) > kRounding) || (a == top && b == top)) continue;
      ++pairs;
      unequal += a != b ? 1 : 0;
    }
  }
  return pairs >= kFewestToTell && 2 * unequal > pairs;
}

/// Whether the values run from 0 to `full`, or a little beyond as cubic resampling leaves them,
/// and are mostly near either end. A scan that was scaled to that range is not.
bool are_shares_of(float full, Values values, const Range& range) {
  if (range.least < -full / 2 || range.most > 1.5F * full) return false;
  const auto is_undecided = [=](float value) { return std::abs(value / full - 0.5F) < 0.4F; };
  return 4 * std::ranges::count_if(values, is_undecided) <= std::ssize(values);
}

/// A scan of vessels alone may also end at 255, but few of its voxels do.
bool is_resampled_from(float full, Values values, const Range& range) {
  const auto is_full = [=](float value) { return std::abs(value / full - 1) < 0.01F; };
  return 10 * std::ranges::count_if(values, is_full) >= std::ranges::count_if(values, is_set) &&
         are_shares_of(full, values, range);
}

template <class Test>
void keep_where(Values values, Test test) {
  for (float& value : values) value = test(value) ? 1 : 0;
}

void round_each(Values values) {
  for (float& value : values) value = is_set(value) ? std::rint(value) : 0;
}

}  // namespace

void make_labels(const Tensor& volume, std::optional<double> threshold, std::string_view way_out) {
  constexpr float kMostClasses = 100;
  const Values values = volume.span<float>();
  const Range range(values);
  const bool is_whole = !range.fraction && range.least >= -kRounding;
  if (range.least >= range.most && !(is_whole && range.least > kRounding))
    return keep_where(values, is_set);
  const bool may_be_graded = range.most >= kMostClasses || threshold;
  if (is_whole && !(may_be_graded && is_graded(volume, range.most))) return round_each(values);

  if (threshold) return keep_where(values, [&](float value) { return value > *threshold; });
  if (are_shares_of(1, values, range))
    return keep_where(values, [](float value) { return value >= 0.5F; });
  if (is_resampled_from(255, values, range))
    return keep_where(values, [](float value) { return value >= 127.5F; });
  fail(
      "its values, from {:.4g} to {:.4g}, are neither labels nor probabilities; if it is a mask "
      "and no scan, {}",
      range.least, range.most, way_out);
}

void make_labels(const Tensor& values) {
  make_labels(values, overrides().mask_threshold,
              "say above which value it counts with --mask-threshold");
}

void round_labels(const Tensor& values) {
  if (const std::optional<float> fraction = Range(values.span<float>()).fraction)
    fail("holds {:.4g}, which is no label; resample labels from the nearest voxel", *fraction);
  round_each(values.span<float>());
}

Tensor foreground_of(const Tensor& labels) {
  Tensor mask = Tensor::empty(labels.shape(), DType::u8);
  std::ranges::transform(labels.span<float>(), mask.data<uint8_t>(),
                         [](float label) { return label != 0; });
  return mask;
}

}  // namespace dtunet::io
