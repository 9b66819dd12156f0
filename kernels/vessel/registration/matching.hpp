#pragma once

#include <vector>

#include "kernels/vessel/registration/image.hpp"

// How well probes match a volume. Probes are f32 [N, 4]: three coordinates and the intensity
// expected there. A map takes their coordinates to the volume's voxels.
namespace dtunet::kernels {

/// The sums behind Pearson's correlation.
struct Correlation {
  double count = 0, a = 0, b = 0, aa = 0, ab = 0, bb = 0;

  /// A pair with a NaN is left out.
  DTUNET_HD void add(double first, double second) {
    if (std::isnan(first + second)) return;
    count += 1;
    a += first;
    b += second;
    aa += first * first;
    ab += first * second;
    bb += second * second;
  }
  DTUNET_HD double first_variance() const { return (aa - a * a / count) / count; }
  DTUNET_HD double second_variance() const { return (bb - b * b / count) / count; }
  DTUNET_HD double covariance() const { return (ab - a * b / count) / count; }

  /// 0 where either side is constant or there are no pairs.
  DTUNET_HD double value() const {
    const bool varies = first_variance() > 1e-6 && second_variance() > 1e-6;
    return varies ? covariance() / std::sqrt(first_variance() * second_variance()) : 0;
  }

  /// For ranking poses: one that sees few of `probes` matches easily, and must not win by that.
  DTUNET_HD double merit(double probes) const {
    return value() * std::min(1.0, count / (0.6 * probes));
  }
};

/// For each voxel, the merit of the probes when `map` is shifted by that voxel's coordinates.
/// Only every second voxel along each axis is tried, and only if its intensity is from `least` to
/// `most`; the others get 0.
Tensor merit_of_shifts(const Tensor& volume, const Tensor& probes, const VoxelMap& map, float least,
                       float most);

/// The columns of a probe's row in a linear fit. The first twelve are the change of the volume's
/// value with each entry of an affine map, row by row, that acts on the probe before its pose.
enum FitColumn { kMotions = 12, kFound = kMotions, kOne, kExpected, kFitColumns = 16 };

/// For each of `poses`, the sums of the products of all columns over the probes that fall on known
/// voxels: f32 [poses, kFitColumns, kFitColumns].
Tensor normal_equations(const Tensor& volume, const Tensor& probes,
                        const std::vector<VoxelMap>& poses);

}  // namespace dtunet::kernels
