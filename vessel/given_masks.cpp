#include "vessel/given_masks.hpp"

#include <cmath>

#include <fmt/format.h>

#include "kernels/topology/components.hpp"
#include "kernels/volume/maps.hpp"
#include "tensor/error.hpp"
#include "vessel/orientation.hpp"

namespace dtunet::vessel {
namespace {

std::string described(const io::Grid& grid) {
  return fmt::format("{} voxels of {:.4g} mm from ({:.5g})", fmt::join(grid.size, " x "),
                     fmt::join(grid.spacing(), " x "), fmt::join(grid.to_world({}), ", "));
}

}  // namespace

Tensor aligned(const io::Volume& volume, const std::filesystem::path& path, const io::Grid& grid,
               std::string_view owner) {
  Tensor voxels = in_order_of(grid, volume.grid, volume.voxels);
  if (!voxels.defined()) {
    fail(
        "{}: its grid, {}, differs in size, place or direction from that of {}, {}; resample it to "
        "that",
        path.native(), described(volume.grid), owner, described(grid));
  }
  return voxels;
}

bool looks_like_scan(const Tensor& mask) {
  constexpr int64_t kTinyCrop = 1000;
  return mask.count() > kTinyCrop && 4 * kernels::count_foreground(mask) > mask.count();
}

bool is_only_lines(const Tensor& mask, int64_t skeleton_voxels) {
  return kernels::count_foreground(mask) < 2 * skeleton_voxels;
}

Tensor split_off_ignored(const Tensor& label, int ignored, Tensor& region) {
  const auto value = static_cast<float>(ignored);
  const Tensor unknown = kernels::in_range(label, value, value);
  const Tensor known = kernels::without(kernels::in_range(label, -INFINITY, INFINITY), unknown);
  if (kernels::count_foreground(unknown) > 0)
    region = region.defined() ? kernels::without(region, unknown) : known;
  return kernels::without(known, kernels::in_range(label, 0, 0));
}

}  // namespace dtunet::vessel
