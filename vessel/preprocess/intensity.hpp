#pragma once

#include <optional>

#include "models/settings.hpp"
#include "tensor/tensor.hpp"

namespace dtunet::vessel {

struct ZScore {
  float mean;
  float deviation;
  float padding;  // a fill value, or minus infinity
};

/// The intensities of the background and of bright vessels. A network sees them as 0 and 1, unless
/// it sees Z-scores.
struct IntensityRange {
  float low;
  float high;
  std::optional<ZScore> z_score{};
};

/// NumPy's percentiles of the finite voxels, less any negative padding. Where a zeroed background
/// makes the two equal, `high` comes from the voxels above it. Fails for a scan that shows nothing.
IntensityRange percentile_range(const Tensor& scan, double low_percent, double high_percent);

/// The mean and deviation of all voxels, in which NaN, infinities and negative padding count as the
/// background: the darkest half percent of the others. Fails for a constant scan.
IntensityRange z_score_range(const Tensor& scan);

/// The range that a model's settings give this scan, unless they are relative: see levels.hpp.
IntensityRange intensity_range(const Tensor& scan, const models::IntensityScaling& scaling);

/// The u8 voxels that are brighter than the background, inside `allowed` if that is given. Only
/// they can be vessel, so a zeroed background costs nothing. Fails if there are none.
Tensor signal_of(const Tensor& scan, IntensityRange range, const Tensor& allowed);

/// The scan clipped to the range and scaled to [0, 1]. NaN and infinities become 0. Z-scores are
/// not clipped, and give those voxels the background's.
Tensor normalize(const Tensor& scan, IntensityRange range);

}  // namespace dtunet::vessel
