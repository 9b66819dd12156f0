// Both filters are separable, so each takes one pass an axis.

#include <algorithm>
#include <cmath>

#include "kernels/device/extent.hpp"
#include "kernels/device/for_each.cuh"
#include "kernels/runtime/expect.hpp"
#include "kernels/volume/filters.hpp"

namespace dtunet::kernels {
namespace {

/// The voxels along an axis.
struct Line {
  const float* first;
  int64_t stride;

  DTUNET_HD float operator[](int index) const { return first[index * stride]; }
};

struct Gaussian {
  static constexpr int kRadius = kBlurRadius;

  Gaussian(int64_t size, float sigma) : last(static_cast<int>(size - 1)) {
    std::ranges::copy(gaussian_taps(sigma), weights.begin());
  }

  DTUNET_HD float operator()(Line line, int at) const {
    float sum = 0;
    DTUNET_UNROLL
    for (int step = -kRadius; step <= kRadius; ++step) {
      // The outer `abs` serves a line that is shorter than the filter.
      sum += weights[kRadius + step] * line[std::min(abs(last - abs(last - abs(at + step))), last)];
    }
    return sum;
  }

  int last;
  std::array<float, 2 * kRadius + 1> weights{};
};

struct Coarse {
  Coarse(int64_t size, float share)
      : last(static_cast<int>(size - 1)),
        samples(std::max(std::rint(share * static_cast<float>(size)), 1.0F)),
        samples_a_voxel(samples / static_cast<float>(size)),
        voxels_a_sample(static_cast<float>(size) / samples) {}

  DTUNET_HD float operator()(Line line, int at) const {
    const float place = std::max((static_cast<float>(at) + 0.5F) * samples_a_voxel - 0.5F, 0.0F);
    const float below = std::floor(place);
    const float before = line[voxel_of(below)];
    return before + (place - below) * (line[voxel_of(std::min(below + 1, samples - 1))] - before);
  }

  DTUNET_HD int voxel_of(float sample) const {
    return std::min(static_cast<int>((sample + 0.5F) * voxels_a_sample), last);
  }

  int last;
  float samples, samples_a_voxel, voxels_a_sample;
};

template <class Filter, int Axis>
struct FilterAlong {
  const float* __restrict__ before;
  float* __restrict__ after;
  Extent extent;
  Filter filter;

  DTUNET_HD void operator()(int64_t z, int64_t y, int64_t x) const {
    const int64_t along = Axis == 0 ? z : Axis == 1 ? y : x;
    const int64_t stride = Axis == 0 ? extent.h * extent.w : Axis == 1 ? extent.w : 1;
    const int64_t at = extent.offset(z, y, x);
    after[at] = filter(Line{before + at - along * stride, stride}, static_cast<int>(along));
  }
};

template <class Filter, int Axis>
Tensor filtered(const char* name, const Tensor& before, float amount) {
  const Extent extent = Extent::of(before);
  Tensor after = Tensor::empty(extent.shape(), DType::f32, before.device());
  for_each({name, 2 * before.bytes()}, before.device(), {extent.d, extent.h, extent.w},
           FilterAlong<Filter, Axis>{before.data<float>(), after.data<float>(), extent,
                                     Filter(before.size(Axis), amount)});
  return after;
}

template <class Filter>
Tensor along_each(const char* name, Tensor volume, const std::array<float, 3>& amounts,
                  float idle) {
  for (const float amount : amounts) expect_within(name, amount, 0, 1);
  if (amounts[0] != idle) volume = filtered<Filter, 0>(name, volume, amounts[0]);
  if (amounts[1] != idle) volume = filtered<Filter, 1>(name, volume, amounts[1]);
  if (amounts[2] != idle) volume = filtered<Filter, 2>(name, volume, amounts[2]);
  return volume;
}

}  // namespace

std::vector<float> gaussian_taps(float sigma, int64_t radius) {
  std::vector<float> weights;
  float sum = 0;
  for (int64_t tap = -radius; tap <= radius; ++tap)
    sum += weights.emplace_back(std::exp(static_cast<float>(-tap * tap) / (2 * sigma * sigma)));
  for (float& weight : weights) weight /= sum;
  return weights;
}

Tensor blurred(Tensor volume, const std::array<float, 3>& sigmas) {
  return along_each<Gaussian>("blur", std::move(volume), sigmas, 0);
}

Tensor coarsened(Tensor volume, const std::array<float, 3>& shares) {
  return along_each<Coarse>("resolution", std::move(volume), shares, 1);
}

}  // namespace dtunet::kernels
