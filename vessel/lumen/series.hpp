#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

// Statistics of values that follow each other along a segment.
namespace dtunet::vessel::lumen {

/// Reorders the values, of which there is at least one.
inline double quantile(std::span<double> values, double share) {
  const auto at = values.begin() + static_cast<int64_t>(share * static_cast<double>(values.size()));
  std::ranges::nth_element(values, at);
  return *at;
}

inline double median(std::vector<double> values) { return quantile(values, 0.5); }

inline std::vector<double> running_median(const std::vector<double>& values, int64_t reach) {
  std::vector<double> medians(values.size());
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    medians[i] = median({values.begin() + std::max<int64_t>(0, i - reach),
                         values.begin() + std::min(std::ssize(values), i + reach + 1)});
  }
  return medians;
}

/// Weighted means under a Gaussian of `sigma` places, of N series at once.
template <size_t N>
std::vector<std::array<double, N>> smoothed(const std::vector<std::array<double, N>>& values,
                                            double sigma) {
  const auto reach = static_cast<int64_t>(std::ceil(2.5 * sigma));
  std::vector<double> kernel(reach + 1);
  for (int64_t i = 0; i <= reach; ++i) kernel[i] = std::exp(-0.5 * std::pow(i / sigma, 2));
  std::vector<std::array<double, N>> means(values.size());
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    double total = 0;
    const int64_t end = std::min(std::ssize(values), i + reach + 1);
    for (int64_t j = std::max<int64_t>(0, i - reach); j < end; ++j) {
      const double weight = kernel[std::abs(i - j)];
      total += weight;
      for (size_t n = 0; n < N; ++n) means[i][n] += weight * values[j][n];
    }
    for (double& mean : means[i]) mean /= total;
  }
  return means;
}

}  // namespace dtunet::vessel::lumen
