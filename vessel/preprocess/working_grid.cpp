#include "vessel/preprocess/working_grid.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/vessel/augment/resample_centerline.hpp"
#include "kernels/volume/maps.hpp"
#include "kernels/volume/permute.hpp"
#include "kernels/volume/resample.hpp"
#include "tensor/error.hpp"

namespace dtunet::vessel {
namespace {

// The networks were trained on arrays indexed (right, anterior, superior); tensors on a canonical
// grid are indexed the other way round.
constexpr auto kNetworkOrder = kernels::AxisMap::reversed_order();

constexpr double kContextVoxels = 4;

struct Axis {
  int64_t begin;
  int64_t length;
  int64_t working_length;
};

Axis plan_axis(const io::Grid& grid, int axis, int64_t begin, int64_t length, int64_t first,
               int64_t size, const models::Settings& settings) {
  const int64_t window = settings.window[axis];
  double density = settings.spacing_mm ? grid.spacing()[axis] / (*settings.spacing_mm)[axis] : 1;
  const double tolerated =
      std::clamp(density, 1 / settings.spacing_tolerance, settings.spacing_tolerance);
  if (tolerated == density || settings.clamps_spacing) density /= tolerated;

  // Real surroundings are better context than the zeros that would fill the window.
  const double wanted = std::max(static_cast<double>(length) + 2 * kContextVoxels / density,
                                 static_cast<double>(window) / density);
  const auto widened =
      static_cast<int64_t>(std::min(std::floor(wanted), static_cast<double>(size)));
  const double working = std::clamp(std::round(static_cast<double>(widened) * density), 1.0, 1e6);
  return {std::clamp<int64_t>(begin - (widened - length) / 2, first, first + size - widened),
          widened, static_cast<int64_t>(working)};
}

}  // namespace

WorkingGrid::WorkingGrid(const io::Grid& canonical, const kernels::Box& needed,
                         const kernels::Box& limits, const models::Settings& settings) {
  const Axis x =
      plan_axis(canonical, 0, needed.x, needed.extent.w, limits.x, limits.extent.w, settings);
  const Axis y =
      plan_axis(canonical, 1, needed.y, needed.extent.h, limits.y, limits.extent.h, settings);
  const Axis z =
      plan_axis(canonical, 2, needed.z, needed.extent.d, limits.z, limits.extent.d, settings);
  box_ = {z.begin, y.begin, x.begin, {z.length, y.length, x.length}};
  extent_ = {z.working_length, y.working_length, x.working_length};
  if (density() < 1 && std::ranges::max(extent_.shape()) < 8) {
    fail("it is only {} voxels at the model's spacing; check that its own is in millimetres",
         to_string(extent_.shape()));
  }
}

double WorkingGrid::density() const {
  return static_cast<double>(extent_.voxels()) / static_cast<double>(box_.extent.voxels());
}

Tensor WorkingGrid::in_other_order(const Tensor& volume) {
  return kernels::permute(volume, kNetworkOrder);
}

Tensor WorkingGrid::image_from(const Tensor& cropped) const {
  return kernels::permute(resamples() ? kernels::resample(cropped, extent_) : cropped,
                          kNetworkOrder);
}

Tensor WorkingGrid::mask_from(const Tensor& cropped) const {
  return kernels::permute(
      resamples() ? kernels::threshold(kernels::resample(cropped, extent_), 0) : cropped,
      kNetworkOrder);
}

Tensor WorkingGrid::label_from(const Tensor& cropped) const {
  constexpr float kAlmostHalf = 0.499F;
  const Tensor working = image_from(cropped);
  return resamples() ? kernels::threshold(working, kAlmostHalf) : working;
}

Tensor WorkingGrid::centerline_from(const Tensor& cropped) const {
  return kernels::permute(resamples() ? kernels::resample_centerline(cropped, extent_) : cropped,
                          kNetworkOrder);
}

Tensor WorkingGrid::to_cropped(const Tensor& working) const {
  const Tensor canonical = kernels::permute(working, kNetworkOrder);
  return resamples() ? kernels::resample(canonical, box_.extent) : canonical;
}

}  // namespace dtunet::vessel
