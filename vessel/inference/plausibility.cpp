#include "vessel/inference/plausibility.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/device/extent.hpp"
#include "kernels/volume/maps.hpp"
#include "kernels/volume/resample.hpp"
#include "tensor/error.hpp"
#include "vessel/geometry/coarse.hpp"

namespace dtunet::vessel {
namespace {

using kernels::Extent;

/// All the blood in an adult's skull is less.
constexpr double kMostLumenMl = 200;
constexpr double kLeastHeadMl = 400;
constexpr double kLeastShareInMiddle = 0.12;

/// The inner two thirds, in radius, of the ellipsoid that has the mask's centre and spread.
Tensor middle_of(const Tensor& head) {
  const Extent size = Extent::of(head);
  const auto place = [&](int64_t at) {
    return std::array{at / size.w / size.h, at / size.w % size.h, at % size.w};
  };
  double count = 0;
  std::array<double, 3> sums{};
  std::array<double, 3> squares{};
  for (int64_t at = 0; at < size.voxels(); ++at) {
    if (head.data<uint8_t>()[at] == 0) continue;
    ++count;
    for (int axis = 0; axis < 3; ++axis) {
      sums[axis] += static_cast<double>(place(at)[axis]);
      squares[axis] += std::pow(place(at)[axis], 2);
    }
  }
  std::vector<uint8_t> middle(size.voxels());
  for (int64_t at = 0; at < size.voxels(); ++at) {
    double deviations = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const double mean = sums[axis] / count;
      const double variance = squares[axis] / count - mean * mean + 1;
      deviations += std::pow(static_cast<double>(place(at)[axis]) - mean, 2) / variance;
    }
    middle[at] = deviations < 5 * 4.0 / 9;  // a ball's variance is a fifth of its radius squared
  }
  return Tensor::from(middle, size.shape());
}

}  // namespace

Plausibility::Plausibility(const Tensor& scan, const io::Grid& grid,
                           const std::optional<Levels>& mr)
    : voxel_ml_(grid.voxel_mm3() / 1000) {
  if (!mr) return;
  const Tensor head = kernels::threshold(kernels::resample(scan, extent_at(grid, 4)), mr->at(0.5))
                          .to(Device::cpu());
  const double share = static_cast<double>(std::ranges::count(head.span<uint8_t>(), 1)) /
                       static_cast<double>(head.count());
  if (share * static_cast<double>(scan.count()) * voxel_ml_ >= kLeastHeadMl)
    middle_ = middle_of(head);
}

void Plausibility::expect(const Tensor& lumen, int64_t voxels) const {
  constexpr const char* kWayOut = "give a CTA or an MRA, or keep the result with --force";
  const double ml = static_cast<double>(voxels) * voxel_ml_;
  if (ml > kMostLumenMl)
    fail("{:.0f} mL look like vessels, more than any head has; {}", ml, kWayOut);
  if (!middle_.defined() || voxels == 0) return;

  const Tensor shares = kernels::resample(lumen, Extent::of(middle_)).to(Device::cpu());
  double all = 0;
  double inner = 0;
  for (int64_t at = 0; const float share : shares.span<float>()) {
    all += share;
    inner += middle_.data<uint8_t>()[at++] != 0 ? share : 0;
  }
  if (inner < kLeastShareInMiddle * all) {
    fail(
        "it is no angiogram: what is bright lies around the head, as fat does in a T1 scan, and "
        "not in its middle; {}",
        kWayOut);
  }
}

}  // namespace dtunet::vessel
