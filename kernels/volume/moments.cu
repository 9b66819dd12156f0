#include "kernels/device/reduce.cuh"
#include "kernels/volume/moments.hpp"

namespace dtunet::kernels {
namespace {

constexpr int64_t kRun = 8;

/// Of a run of voxels. In double, since the variance is a small difference of two large sums.
struct MomentTerms : Reduction<Lanes<double, 1>, 4, 0b1100> {
  const float* volume;
  int64_t count;
  Background background;

  DTUNET_HD Terms operator()(int64_t /*n*/, int64_t run, int64_t /*channel*/) const {
    using Values = Channels::Values;
    double sum = 0;
    double squares = 0;
    float least = INFINITY;
    float most = -INFINITY;
    for (int64_t i = run * kRun; i < std::min((run + 1) * kRun, count); ++i) {
      const float x = background.fill(volume[i]);
      sum += x;
      squares += double{x} * x;
      least = std::min(least, x);
      most = std::max(most, x);
    }
    return {Values::all(sum), Values::all(squares), Values::all(-least), Values::all(most)};
  }
};

struct FinishMoments {
  const double* totals;
  float* values;
  double count;

  DTUNET_HD void operator()(int64_t /*only*/) const {
    const double mean = totals[0] / count;
    values[0] = static_cast<float>(mean);
    values[1] = static_cast<float>(std::sqrt(std::max(totals[1] / count - mean * mean, 0.0)));
    values[2] = static_cast<float>(-totals[2]);
    values[3] = static_cast<float>(totals[3]);
  }
};

struct Standardise {
  const float* volume;
  float* result;
  Background background;
  float mean, deviation;

  DTUNET_HD void operator()(int64_t i) const {
    result[i] = (background.fill(volume[i]) - mean) / deviation;
  }
};

}  // namespace

Tensor moments(const Tensor& volume, Background background) {
  const Tensor totals =
      reduce({"moments", volume.bytes()}, volume.device(), {1, ceil_div(volume.count(), kRun), 1},
             MomentTerms{{}, volume.data<float>(), volume.count(), background});
  Tensor values = Tensor::empty({4}, DType::f32, volume.device());
  for_each({"moments/finish", totals.bytes()}, volume.device(), {1},
           FinishMoments{totals.data<double>(), values.data<float>(),
                         static_cast<double>(volume.count())});
  return values;
}

Tensor standardise(const Tensor& volume, Background background, float mean, float deviation) {
  Tensor result = Tensor::empty(volume.shape(), DType::f32, volume.device());
  for_each({"standardise", 2 * volume.bytes()}, volume.device(), {volume.count()},
           Standardise{volume.data<float>(), result.data<float>(), background, mean, deviation});
  return result;
}

}  // namespace dtunet::kernels
