#include "vessel/jobs/given_masks.hpp"

#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "io/overrides.hpp"
#include "kernels/topology/components.hpp"
#include "kernels/volume/crop.hpp"
#include "kernels/volume/maps.hpp"
#include "tensor/error.hpp"
#include "vessel/geometry/lattice.hpp"
#include "vessel/geometry/orientation.hpp"

namespace dtunet::vessel {
namespace {

constexpr int64_t kTinyCrop = 1000;

std::string described(const io::Grid& grid) {
  return fmt::format("{} voxels of {:.4g} mm from ({:.5g})", fmt::join(grid.size, " x "),
                     fmt::join(grid.spacing(), " x "), fmt::join(grid.to_world({}), ", "));
}

}  // namespace

Tensor aligned(const io::Volume& volume, const std::filesystem::path& path, const io::Grid& grid,
               std::string_view owner) {
  Tensor voxels = in_order_of(grid, volume.grid, volume.voxels);
  if (voxels.defined()) return voxels;
  const bool by_slicer = io::is_segmentation_name(path) || io::is_segmentation_name(owner);
  if (const auto placement = Placement::of(volume.grid, grid, by_slicer))
    return placement->moved(volume.voxels, grid);
  fail(
      "{}: its grid, {}, differs in size, place or direction from that of {}, {}; resample it to "
      "that",
      path.native(), described(volume.grid), owner, described(grid));
}

bool looks_like_scan(const Tensor& mask) {
  return mask.count() > kTinyCrop && 4 * kernels::count_foreground(mask) > mask.count();
}

void expect_background(const Tensor& mask) {
  if (mask.count() <= kTinyCrop || io::overrides().mask_threshold) return;
  const int64_t voxels = kernels::count_foreground(mask);
  if (2 * voxels <= mask.count()) return;
  // A vessel may fill most of a tight crop, but not its corners.
  const auto [d, h, w] = kernels::Extent::of(mask);
  int64_t corners = 0;
  for (int corner = 0; corner < 8; ++corner) {
    const kernels::Box voxel{
        (corner & 1) * (d - 1), (corner >> 1 & 1) * (h - 1), (corner >> 2) * (w - 1), {1, 1, 1}};
    corners += kernels::count_foreground(kernels::crop(mask, voxel));
  }
  if (corners < 6) return;
  fail(
      "{} % of it is not zero, up to its corners, so it is inverted or is a scan; make its "
      "background 0",
      100 * voxels / mask.count());
}

io::Volume read_vessel_mask(const std::filesystem::path& path) {
  io::Volume mask = io::read_mask(path);
  about(path.native(), [&] { expect_background(mask.voxels); });
  if (looks_like_scan(mask.voxels))
    mask.warnings.push_back(fmt::format("{}: {}", path.native(), kMayBeScan));
  return mask;
}

std::set<float> labels_in(const Tensor& labels) {
  std::set<float> found;
  float last = 0;
  for (const float label : labels.span<float>()) {
    if (label != 0 && std::exchange(last, label) != label) found.insert(label);
  }
  return found;
}

void LabelClasses::expect_declared(const std::set<float>& found) const {
  for (const float label : found) {
    if (!declared.empty() && !declared.contains(label))
      fail("holds the value {}, which the labels in dataset.json lack; list it there, or erase it",
           label);
  }
}

void LabelClasses::keep_vessels(const Tensor& labels, std::optional<int> ignored) const {
  if (vessels.empty()) return;
  for (float& label : labels.span<float>()) {
    if (label != 0 && label != ignored && !vessels.contains(label)) label = 0;
  }
}

bool is_only_lines(const Tensor& mask, int64_t skeleton_voxels) {
  return kernels::count_foreground(mask) < 2 * skeleton_voxels;
}

Tensor split_off_ignored(const Tensor& label, int ignored, Tensor& region) {
  const auto value = static_cast<float>(ignored);
  const Tensor unknown = kernels::in_range(label, value, value);
  const Tensor known =
      kernels::logical_and_not(kernels::in_range(label, -INFINITY, INFINITY), unknown);
  if (kernels::count_foreground(unknown) > 0)
    region = region.defined() ? kernels::logical_and_not(region, unknown) : known;
  return kernels::logical_and_not(known, kernels::in_range(label, 0, 0));
}

}  // namespace dtunet::vessel
