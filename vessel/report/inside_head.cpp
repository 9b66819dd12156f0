#include "vessel/report/inside_head.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "kernels/topology/components.hpp"
#include "kernels/volume/distance.hpp"
#include "kernels/volume/maps.hpp"
#include "kernels/volume/resample.hpp"
#include "vessel/preprocess/modality.hpp"

namespace dtunet::vessel {
namespace {

constexpr double kCellMm = 3;
constexpr int64_t kMostCells = 200;
// Radii, in cells.
constexpr float kClosing = 3;  // bone and fluid are as dark as air in MR, but narrower than this
constexpr float kDepth = 4;
constexpr float kRounding = 7;
/// The scan's faces are drawn out so far, so that a thin layer of air before the skin is not
/// closed.
constexpr int64_t kRim = 7;

/// Along each of i, j and k, the index that each voxel of the result is taken from.
using Sources = std::array<std::vector<int64_t>, 3>;

Tensor gathered(const Tensor& mask, const Sources& from) {
  const auto& [columns, rows, slices] = from;
  const kernels::Extent size = kernels::Extent::of(mask);
  Tensor result =
      Tensor::empty({std::ssize(slices), std::ssize(rows), std::ssize(columns)}, DType::u8);
  uint8_t* next = result.data<uint8_t>();
  for (const int64_t k : slices) {
    for (const int64_t j : rows) {
      const uint8_t* row = mask.data<uint8_t>() + (k * size.h + j) * size.w;
      next = std::ranges::transform(columns, next, [=](int64_t i) { return row[i]; }).out;
    }
  }
  return result;
}

}  // namespace

Tensor inside_head(const Tensor& scan, const io::Grid& grid) {
  std::array<int64_t, 3> cells{};
  Sources with_rim;
  Sources to_scan;
  for (int axis = 0; axis < 3; ++axis) {
    const int64_t size = grid.size[axis];
    cells[axis] =
        std::clamp<int64_t>(std::llround(size * grid.spacing()[axis] / kCellMm), 1, kMostCells);
    for (int64_t i = -kRim; i < cells[axis] + kRim; ++i)
      with_rim[axis].push_back(std::clamp<int64_t>(i, 0, cells[axis] - 1));
    for (int64_t i = 0; i < size; ++i)
      to_scan[axis].push_back(kRim + (2 * i + 1) * cells[axis] / (2 * size));
  }
  const Tensor coarse = kernels::resample(scan, {cells[2], cells[1], cells[0]});
  const Tensor tissue = gathered(kernels::threshold(coarse, air_limit(scan)), with_rim);
  const Tensor swollen = kernels::fill_cavities(kernels::dilate(tissue, kClosing));
  // A crop from inside the head has no skin.
  if (kernels::count_foreground(swollen) == swollen.count()) return gathered(swollen, to_scan);
  const Tensor core = kernels::erode(swollen, kClosing + kDepth + kRounding);
  return gathered(kernels::dilate(core, kRounding), to_scan);
}

}  // namespace dtunet::vessel
