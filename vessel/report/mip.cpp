#include "vessel/report/mip.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/volume/percentiles.hpp"

// Shear and warp (Lacroute and Levoy, 1994): the slices are shifted until the rays run straight
// through them, and only the flat result is resampled. So each voxel is read once, in the order of
// memory, and none falls between two rays.
namespace dtunet::vessel {
namespace {

constexpr float kNothing = -std::numeric_limits<float>::infinity();

/// The values that are shown as black and as white.
struct Window {
  float black;
  float white;

  double grey(float value) const {
    return value <= black ? 0 : value >= white ? 255 : 255 * (value - black) / (white - black);
  }
};

/// The brightest voxel of each ray of a view, on the lattice of the slices that the rays cross.
class Rays {
 public:
  Rays(const io::Grid& grid, View view) : view_(view), to_voxels_(grid.to_world.inverse()) {
    const auto step = [&](int axis) { return to_voxels_.rows[axis][3 - view.across - view.down]; };
    along_ =
        std::ranges::max(std::array{0, 1, 2}, {}, [&](int axis) { return std::abs(step(axis)); });
    for (int axis = 0; axis < 3; ++axis) cell_of_[axis].resize(grid.size[axis]);

    int64_t stride = 1;
    for (int i = 0; i < 2; ++i) {
      Side& side = sides_[i];
      side.axis = i < along_ ? i : i + 1;
      side.shear = -step(side.axis) / step(along_);
      const int64_t last_shift = std::llround(side.shear * (grid.size[along_] - 1));
      side.origin = 1 - std::min<int64_t>(last_shift, 0);  // an empty rim serves interpolation
      side.cells = grid.size[side.axis] + std::abs(last_shift) + 2;
      for (int64_t at = 0; at < grid.size[side.axis]; ++at)
        cell_of_[side.axis][at] = (side.origin + at) * stride;
      for (int64_t slice = 0; slice < grid.size[along_]; ++slice)
        cell_of_[along_][slice] += std::llround(side.shear * slice) * stride;
      stride *= side.cells;
    }
    brightest_.assign(stride, kNothing);
  }

  /// NaN is never the brightest.
  template <class T>
  void cast(const T* voxels, const uint8_t* shown) {
    const std::span<const int64_t> columns = cell_of_[0];
    for (const int64_t slice : cell_of_[2]) {
      for (const int64_t row : cell_of_[1]) {
        float* cells = brightest_.data() + slice + row;
        for (size_t i = 0; i < columns.size(); ++i) {
          if (shown != nullptr && shown[i] == 0) continue;
          if (voxels[i] > cells[columns[i]]) cells[columns[i]] = voxels[i];
        }
        voxels += columns.size();
        if (shown != nullptr) shown += columns.size();
      }
    }
  }

  const std::vector<float>& brightest() const { return brightest_; }

  io::Picture picture(const Frame& frame, Window window) const {
    io::Picture result{frame.pixels[view_.across], frame.pixels[view_.down], {}};
    for (int y = 0; y < result.height; ++y) {
      for (int x = 0; x < result.width; ++x) {
        io::Point point = frame.high;
        point[view_.across] -= (x + 0.5) / frame.pixels_per_mm;
        point[view_.down] -= (y + 0.5) / frame.pixels_per_mm;
        const auto grey = static_cast<uint8_t>(std::lround(grey_through(point, window)));
        result.pixels.push_back({grey, grey, grey});
      }
    }
    return result;
  }

 private:
  struct Side {
    int axis = 0;
    double shear = 0;  // cells by which each slice is shifted against the last
    int64_t origin = 0;
    int64_t cells = 0;
  };

  double grey_through(const io::Point& point, Window window) const {
    const io::Point voxel = to_voxels_(point);
    std::array<int64_t, 2> cell{};
    std::array<double, 2> beyond{};
    for (int i = 0; i < 2; ++i) {
      const Side& side = sides_[i];
      const double at = side.origin + voxel[side.axis] + side.shear * voxel[along_];
      if (!(at >= 0 && at < side.cells - 1)) return 0;
      cell[i] = static_cast<int64_t>(at);
      beyond[i] = at - cell[i];
    }
    const auto in_row = [&](int64_t row) {
      const float* pair = &brightest_[row * sides_[0].cells + cell[0]];
      return std::lerp(window.grey(pair[0]), window.grey(pair[1]), beyond[0]);
    };
    return std::lerp(in_row(cell[1]), in_row(cell[1] + 1), beyond[1]);
  }

  View view_;
  io::Affine to_voxels_;
  int along_ = 0;  // the axis of the grid that the rays follow most nearly
  std::array<Side, 2> sides_;
  std::array<std::vector<int64_t>, 3> cell_of_;  // a voxel's cell is the sum over its indices
  std::vector<float> brightest_;
};

/// Nothing if no value is finite and brighter than air in CT.
std::vector<float> percentiles_of(const std::vector<float>& values,
                                  const std::vector<double>& percents) {
  constexpr float kAir = -200;
  return kernels::percentiles(Tensor::from(values, {std::ssize(values)}), percents, kAir);
}

/// From the darker tissue to the brightest vessels, so that bone does not dim them.
Window window_for(const std::vector<Rays>& views, const std::vector<float>& in_lumen) {
  std::vector<float> projected;
  for (const Rays& rays : views)
    projected.insert(projected.end(), rays.brightest().begin(), rays.brightest().end());
  const std::vector<float> range = percentiles_of(projected, {10, 100});
  if (range.empty()) return {0, 1};
  const std::vector<float> vessels = percentiles_of(in_lumen, {99});
  return {range[0], !vessels.empty() && vessels[0] > range[0] ? vessels[0] : range[1]};
}

}  // namespace

std::array<io::Picture, 3> max_intensity_projections(const Frame& frame, const io::Grid& grid,
                                                     const Tensor& image, const Tensor& shown,
                                                     const Tensor& lumen) {
  constexpr Window kLumenInGrey{0, 2.5};
  std::vector<Rays> views{{grid, kViews[0]}, {grid, kViews[1]}, {grid, kViews[2]}};
#pragma omp parallel for
  for (Rays& rays : views) {
    if (image.defined()) {
      rays.cast(image.data<float>(), shown.defined() ? shown.data<uint8_t>() : nullptr);
    } else {
      rays.cast(lumen.data<uint8_t>(), nullptr);
    }
  }
  const Window window = image.defined()
                            ? window_for(views, values_at(image, grid, voxel_centres(lumen, grid)))
                            : kLumenInGrey;
  std::array<io::Picture, 3> pictures;
#pragma omp parallel for
  for (int i = 0; i < 3; ++i) pictures[i] = views[i].picture(frame, window);
  return pictures;
}

}  // namespace dtunet::vessel
