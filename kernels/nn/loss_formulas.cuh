#pragma once

// A formula has `terms`, which a voxel adds to each sum; `value`, the loss and its slopes from the
// sums; and `gradients`, a voxel's by each output, from the slopes.

#include <algorithm>
#include <array>

#include "kernels/device/formulas.cuh"

namespace dtunet::kernels {

/// What the network gave at a voxel, and the labels there.
template <class V>
struct LossVoxel {
  V first;
  V second;
  V lumen;
  V centerline;
};

/// p and q are the predicted lumen and centerline, and l and c the true ones.
struct OverlapFormula {
  using Label = uint8_t;
  enum { kPL, kPP, kL, kQC, kQQ, kC, kQL, kQ, kPC, kSums };
  static constexpr double kEpsilon = 1e-6;

  double lumen_dice;
  double centerline_dice;
  double cldice;
  double skeleton_recall;
  bool squares;
  bool on_logits;
  const float* onset;

  template <class V>
  DTUNET_HD V probability(V output) const {
    return on_logits ? sigmoid(output) : output;
  }

  template <class V>
  DTUNET_HD std::array<V, kSums> terms(const LossVoxel<V>& at) const {
    const V p = probability(at.first);
    const V q = probability(at.second);
    const V l = at.lumen;
    const V c = at.centerline;
    return {p * l, squares ? p * p : p, l, q * c, squares ? q * q : q, c, q * l, q, p * c};
  }

  /// Of the three sums from `first` on.
  DTUNET_HD static double dice(double weight, int first, const double* sums, double* slopes) {
    const double below = sums[first + 1] + sums[first + 2] + kEpsilon;
    const double score = (2 * sums[first] + kEpsilon) / below;
    slopes[first] = -2 * weight / below;
    slopes[first + 1] = weight * score / below;
    return weight * (1 - score);
  }

  DTUNET_HD double value(const double* sums, double* slopes) const {
    const double weight = onset != nullptr ? cldice * *onset : cldice;
    const double precision = (sums[kQL] + kEpsilon) / (sums[kQ] + kEpsilon);
    const double sensitivity = (sums[kPC] + kEpsilon) / (sums[kC] + kEpsilon);
    const double both = precision + sensitivity;
    const double scale = -2 * weight / (both * both);
    // An empty skeleton has no precision to improve. Its gradient would be 1 / epsilon.
    slopes[kQL] = sums[kQ] > 0 ? scale * sensitivity * sensitivity / (sums[kQ] + kEpsilon) : 0;
    slopes[kQ] = -slopes[kQL] * precision;
    slopes[kPC] = (scale * precision * precision - skeleton_recall) / (sums[kC] + kEpsilon);
    return dice(lumen_dice + (cldice - weight), kPL, sums, slopes) +
           dice(centerline_dice, kQC, sums, slopes) +
           weight * (1 - 2 * precision * sensitivity / both) + skeleton_recall * (1 - sensitivity);
  }

  template <class V>
  DTUNET_HD std::array<V, 2> gradients(const LossVoxel<V>& at, const V* slopes) const {
    const V p = probability(at.first);
    const V q = probability(at.second);
    const V l = at.lumen;
    const V c = at.centerline;
    const V dp = slopes[kPL] * l + slopes[kPP] * (squares ? 2 * p : 1) + slopes[kPC] * c;
    const V dq =
        slopes[kQC] * c + slopes[kQQ] * (squares ? 2 * q : 1) + slopes[kQL] * l + slopes[kQ];
    return {on_logits ? dp * p * (1 - p) : dp, on_logits ? dq * q * (1 - q) : dq};
  }
};

/// The mean of `Error::of(logit, label)`, whose derivative is `Error::slope`.
template <class Error>
struct MeanFormula {
  using Label = typename Error::Label;
  enum { kErrors, kVoxels, kSums };

  template <class V>
  DTUNET_HD static std::array<V, kSums> terms(const LossVoxel<V>& at) {
    return {Error::of(at.first, at.lumen), 1};
  }

  DTUNET_HD static double value(const double* sums, double* slopes) {
    slopes[kErrors] = 1 / std::max(sums[kVoxels], 1.0);
    return sums[kErrors] * slopes[kErrors];
  }

  template <class V>
  DTUNET_HD static std::array<V, 2> gradients(const LossVoxel<V>& at, const V* slopes) {
    return {Error::slope(slopes[kErrors], at.first, at.lumen), 0};
  }
};

struct Squared {
  using Label = float;

  template <class V>
  DTUNET_HD static V of(V logit, V target) {
    const V error = sigmoid(logit) - target;
    return error * error;
  }
  template <class V>
  DTUNET_HD static V slope(V scale, V logit, V target) {
    const V p = sigmoid(logit);
    return scale * 2 * (p - target) * p * (1 - p);
  }
};

struct Entropy {
  using Label = uint8_t;

  /// In this form no logit overflows.
  template <class V>
  DTUNET_HD static V of(V logit, V label) {
    return (logit > 0 ? logit : 0) - logit * label + std::log1p(std::exp(-std::abs(logit)));
  }
  template <class V>
  DTUNET_HD static V slope(V scale, V logit, V label) {
    return scale * (sigmoid(logit) - label);
  }
};

}  // namespace dtunet::kernels
