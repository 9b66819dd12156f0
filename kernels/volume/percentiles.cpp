#include "kernels/volume/percentiles.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <numeric>

#include "kernels/runtime/expect.hpp"

#if DTUNET_HAS_CUDA
#include "kernels/volume/cuda/sort.hpp"
#endif

namespace dtunet::kernels {
namespace {

/// Integers that sort as the floats do.
uint32_t key_of(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return bits ^ (-(bits >> 31) | 1U << 31);
}

float value_of(uint32_t key) { return std::bit_cast<float>(key ^ (((key >> 31) - 1) | 1U << 31)); }

/// Finds values by rank without sorting or copying them. A histogram of the keys' upper halves
/// tells the bin that holds a rank, and one of the lower halves in that bin tells the value.
class RadixSelection {
 public:
  RadixSelection(std::span<const float> values, float above)
      : values_(values), above_(above), upper_(running_counts(0, ~0U, kHalfBits)) {}

  int64_t count() const { return upper_.back(); }

  float at(int64_t rank) {
    const uint32_t bin = bin_of(upper_, rank);
    std::vector<int64_t>& lower = lower_[bin];
    if (lower.empty()) lower = running_counts(bin << kHalfBits, kBins - 1, 0);
    return value_of(bin << kHalfBits | bin_of(lower, rank - (bin > 0 ? upper_[bin - 1] : 0)));
  }

 private:
  static constexpr int kHalfBits = 16;
  static constexpr uint32_t kBins = 1U << kHalfBits;

  static uint32_t bin_of(const std::vector<int64_t>& running, int64_t rank) {
    return std::ranges::upper_bound(running, rank) - running.begin();
  }

  /// The cumulative histogram of the keys from `first` to `first + span`, in bins of 2^shift.
  std::vector<int64_t> running_counts(uint32_t first, uint32_t span, int shift) const {
    constexpr size_t kBlock = 256;
    std::vector<int64_t> total(kBins);
#pragma omp parallel
    {
      std::vector<int64_t> counts(kBins);
#pragma omp for nowait
      for (size_t begin = 0; begin < values_.size(); begin += kBlock) {
        const auto block = values_.subspan(begin, std::min(kBlock, values_.size() - begin));
        // A vectorised look first: most blocks have no key in a bin, or are all background.
        uint32_t least = ~0U;
        uint32_t most = 0;
        for (const float value : block) {
          least = std::min(least, key_of(value) - first);
          most = std::max(most, key_of(value) - first);
        }
        if (least > span) continue;
        const size_t repeats = least == most ? block.size() : 1;
        for (const float value : block.first(block.size() / repeats)) {
          const uint32_t key = key_of(value) - first;
          if (key <= span && value > above_ && std::isfinite(value)) {
            counts[key >> shift] += static_cast<int64_t>(repeats);
          }
        }
      }
#pragma omp critical
      std::ranges::transform(total, counts, total.begin(), std::plus());
    }
    std::partial_sum(total.begin(), total.end(), total.begin());
    return total;
  }

  std::span<const float> values_;
  float above_;
  std::vector<int64_t> upper_;
  std::map<uint32_t, std::vector<int64_t>> lower_;
};

template <class ValueAtRank>
std::vector<float> interpolate(int64_t count, const std::vector<double>& percents,
                               ValueAtRank value_at) {
  if (count == 0) return {};
  std::vector<float> results;
  for (const double percent : percents) {
    expect_within("a percentile", percent, 0, 100);
    const double position = percent / 100 * static_cast<double>(count - 1);
    const double below = value_at(static_cast<int64_t>(position));
    const double next = value_at(static_cast<int64_t>(std::ceil(position)));
    results.push_back(static_cast<float>(std::lerp(below, next, position - std::floor(position))));
  }
  return results;
}

}  // namespace

std::vector<float> percentiles(const Tensor& values, const std::vector<double>& percents,
                               float above) {
#if DTUNET_HAS_CUDA
  if (values.device().is_cuda()) {
    const Tensor sorted = sorted_finite(values, above);
    return interpolate(sorted.count(), percents, [&](int64_t rank) {
      return sorted.slice(rank, rank + 1).to_vector<float>()[0];
    });
  }
#endif
  RadixSelection selection(values.span<const float>(), above);
  return interpolate(selection.count(), percents, [&](int64_t rank) { return selection.at(rank); });
}

}  // namespace dtunet::kernels
