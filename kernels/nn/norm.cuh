#pragma once

// What the norms' forward and backward kernels share.

#include "kernels/device/wide_lanes.cuh"
#include "kernels/nn/norm.hpp"

namespace dtunet::kernels {

/// Rows of a sample's table, with a value a channel. The normalized value is `x * scale + offset`.
enum Statistic {
  kScale,
  kOffset,
  kMean,
  kInverseDeviation,
  kFollows,  // 1 if they are the input's own, and 0 if they are frozen
  kStatistics
};

/// `x` as the samples that the statistics tell apart.
inline Rows rows_under(const Tensor& statistics, const Tensor& x) {
  return statistics.size(0) == 1 ? Rows::pooled(x) : Rows::of(x);
}

template <class L>
struct NormInput {
  const typename L::Element* x;
  const typename L::Value* statistics;
  Rows rows;
  float slope;

  NormInput(const Tensor& values, const Tensor& table, float leak)
      : x(values.data<typename L::Element>()),
        statistics(table.data<typename L::Value>()),
        rows(rows_under(table, values)),
        slope(leak) {}

  DTUNET_HD auto at(int64_t n, int64_t voxel, int64_t channel) const {
    return L::load(x + rows.offset(n, voxel) + channel);
  }
  DTUNET_HD auto row(Statistic which, int64_t n, int64_t channel) const {
    return L::Wide::load(statistics + (n * kStatistics + which) * rows.channels + channel);
  }
  DTUNET_HD auto normalized(int64_t n, int64_t voxel, int64_t channel) const {
    return at(n, voxel, channel) * row(kScale, n, channel) + row(kOffset, n, channel);
  }
  DTUNET_HD auto activated(int64_t n, int64_t voxel, int64_t channel) const {
    return leaky_relu(normalized(n, voxel, channel), slope);
  }
};

}  // namespace dtunet::kernels
