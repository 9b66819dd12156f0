#include "vessel/evaluation/vessels.hpp"

#include <fmt/core.h>

#include "kernels/topology/components.hpp"
#include "kernels/volume/maps.hpp"
#include "tensor/error.hpp"
#include "vessel/geometry/skeleton.hpp"
#include "vessel/jobs/given_masks.hpp"

namespace dtunet::vessel::evaluation {
namespace {

Vessels as_centerline(const Tensor& mask, const io::Grid& grid) {
  return {voxel_centres(mask, grid), mask, false};
}

Vessels as_lumen(const Tensor& mask, const io::Grid& grid) {
  Tensor line = skeleton(mask, grid, Thinning::lee);
  // Lee's method erases some whole vessels, which would drop out of the scores.
  const Tensor erased = kernels::logical_and_not(
      mask, kernels::components_touching(mask, line, kernels::Connectivity::corners));
  if (kernels::count_foreground(erased) > 0)
    line = kernels::logical_or(line, skeleton(erased, grid, Thinning::parallel));
  return {voxel_centres(line, grid), mask, true};
}

/// Whether a mask that was taken for a lumen has on average under two voxels in a cross-section.
bool is_only_a_line(const Vessels& vessels, Kind told) {
  return told == Kind::untold && vessels.is_lumen &&
         is_only_lines(vessels.mask, std::ssize(vessels.centerline));
}

void check_fill(const char* side, const Tensor& mask, std::vector<std::string>& warnings) {
  if (!mask.defined() || !looks_like_scan(mask)) return;
  about(side, [&] { expect_background(mask); });
  warnings.push_back(fmt::format(
      "{} fills over a quarter of the volume; check that it is a mask and no scan", side));
}

Tensor cut(const Tensor& mask, const Tensor& region) {
  return mask.defined() && region.defined() ? kernels::logical_and(mask, region) : mask;
}

Vessels cut(const Vessels& whole, const Tensor& region, const io::Grid& grid) {
  if (!region.defined()) return whole;
  Vessels part{{}, cut(whole.mask, region), whole.is_lumen};
  const std::vector<float> inside = values_at(region, grid, whole.centerline);
  for (size_t i = 0; i < inside.size(); ++i) {
    if (inside[i] == 0) continue;
    part.centerline.push_back(whole.centerline[i]);
    if (!whole.radii_mm.empty()) part.radii_mm.push_back(whole.radii_mm[i]);
  }
  return part;
}

/// A mask is cut before it is thinned.
Vessels as_told(const GivenSide& side, const Tensor& region, const io::Grid& grid) {
  if (!side.voxels.defined()) return cut(side.sampled, region, grid);
  const Tensor mask = cut(side.voxels, region);
  return side.kind == Kind::centerline ? as_centerline(mask, grid) : as_lumen(mask, grid);
}

}  // namespace

Comparison compare_masks(const GivenSide& predicted, const GivenSide& truth, const io::Grid& grid,
                         const Tensor& region) {
  Comparison both{grid, {}, {}, {}};
  check_fill("the prediction", predicted.voxels, both.warnings);
  check_fill("the truth", truth.voxels, both.warnings);
  both.truth = as_told(truth, region, grid);
  if (is_only_a_line(both.truth, truth.kind)) {
    both.truth = as_centerline(both.truth.mask, grid);
    both.warnings.emplace_back(
        "the truth is one voxel thin, so it counts as a centerline and has no Dice or clDice; "
        "say which it is with --truth-is");
  }

  // Thinning shortens a vessel where the region cuts it. That happens to both sides or to neither.
  both.predicted = both.truth.is_lumen ? as_told(predicted, region, grid)
                                       : cut(as_told(predicted, {}, grid), region, grid);
  const bool is_thin = is_only_a_line(both.predicted, predicted.kind);
  if (is_thin && both.truth.is_lumen) {
    // Otherwise a few stray voxels would escape their Dice, and raise the mean.
    both.warnings.emplace_back(
        "the prediction is one voxel thin, and is scored as a lumen; if it is none, add "
        "--predicted-is centerline");
  } else if (is_thin) {
    both.predicted = as_centerline(both.predicted.mask, grid);
  }
  both.predicted.labels = predicted.labels;
  both.truth.labels = truth.labels;
  return both;
}

}  // namespace dtunet::vessel::evaluation
