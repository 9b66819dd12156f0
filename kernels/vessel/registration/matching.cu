#include "kernels/device/reduce.cuh"
#include "kernels/vessel/registration/matching.hpp"

namespace dtunet::kernels {
namespace {

struct Probe {
  Coordinates at;
  float tone;
};

const Probe* probes_of(const Tensor& probes) {
  return reinterpret_cast<const Probe*>(probes.data<float>());
}

struct MeritOfShift {
  Image<float> image;
  const Probe* probes;
  float* merits;
  int64_t count;
  VoxelMap map;
  float least, most;

  DTUNET_HD void operator()(int64_t z, int64_t y, int64_t x) const {
    const int64_t here = image.extent.offset(2 * z, 2 * y, 2 * x);
    if (!(image.voxels[here] >= least && image.voxels[here] <= most)) return;
    const Coordinates shift = coordinates(2 * z, 2 * y, 2 * x);
    Correlation match;
    for (int64_t i = 0; i < count; ++i) {
      const Coordinates at = map(probes[i].at);
      match.add(image.nearest({at[0] + shift[0], at[1] + shift[1], at[2] + shift[2]}, NAN),
                probes[i].tone);
    }
    merits[here] = static_cast<float>(match.merit(static_cast<double>(count)));
  }
};

struct FitRow {
  Image<float> image;
  const Probe* probes;
  const VoxelMap* poses;
  float* __restrict__ rows;
  int64_t count;

  DTUNET_HD void operator()(int64_t pose, int64_t i) const {
    const VoxelMap map = poses[pose];
    const Probe probe = probes[i];
    const Sample found = image.linear(map(probe.at));
    const bool known = !std::isnan(found.value);
    float* row = rows + (pose * count + i) * kFitColumns;
    DTUNET_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      const float slope = found.slope[0] * map.rows[0][axis] + found.slope[1] * map.rows[1][axis] +
                          found.slope[2] * map.rows[2][axis];
      DTUNET_UNROLL
      for (int k = 0; k < 4; ++k) row[4 * axis + k] = known ? slope * (k < 3 ? probe.at[k] : 1) : 0;
    }
    row[kFound] = known ? found.value : 0;
    row[kOne] = known ? 1 : 0;
    row[kExpected] = known ? probe.tone : 0;
    row[kFitColumns - 1] = 0;
  }
};

/// Sixteen sums of more than four lanes would not fit in the registers of a GPU's thread.
struct Products : Reduction<Lanes<float, 4>, kFitColumns> {
  const float* rows;
  int64_t count;

  DTUNET_HD Terms operator()(int64_t pose, int64_t i, int64_t column) const {
    const float* row = rows + (pose * count + i) * kFitColumns;
    const auto part = Channels::load(row + column);
    Terms terms;
    DTUNET_UNROLL
    for (int k = 0; k < kFitColumns; ++k) terms[k] = part * row[k];
    return terms;
  }
};

}  // namespace

Tensor merit_of_shifts(const Tensor& volume, const Tensor& probes, const VoxelMap& map, float least,
                       float most) {
  const Extent extent = Extent::of(volume);
  Tensor merits = Tensor::zeros(volume.shape(), DType::f32, volume.device());
  for_each({"merit_of_shifts", 2 * volume.bytes()}, volume.device(),
           {(extent.d + 1) / 2, (extent.h + 1) / 2, (extent.w + 1) / 2},
           MeritOfShift{Image<float>(volume), probes_of(probes), merits.data<float>(),
                        probes.size(0), map, least, most});
  return merits;
}

Tensor normal_equations(const Tensor& volume, const Tensor& probes,
                        const std::vector<VoxelMap>& poses) {
  const Device device = volume.device();
  const Rows size{std::ssize(poses), probes.size(0), kFitColumns};
  const Tensor maps = Tensor::from_bytes(poses.data(), {size.samples, 3, 4}, DType::f32, device);
  const Tensor rows = Tensor::empty({size.samples, size.voxels, kFitColumns}, DType::f32, device);
  for_each({"fit_rows", rows.bytes()}, device, {size.samples, size.voxels},
           FitRow{Image<float>(volume), probes_of(probes),
                  reinterpret_cast<const VoxelMap*>(maps.data<float>()), rows.data<float>(),
                  size.voxels});
  return reduce({"fit_products", rows.bytes(), 2 * kFitColumns * rows.count()}, device, size,
                Products{{}, rows.data<float>(), size.voxels});
}

}  // namespace dtunet::kernels
