#include "vessel/projections.hpp"

#include <algorithm>
#include <cmath>

#include "tensor/error.hpp"

namespace dtunet::vessel {
namespace {

constexpr double kLongestSide = 800;  // pixels
constexpr double kMargin = 0.03;

/// The axes of the world that run across and down each view, both from their high end.
constexpr int kViews[3][2] = {{0, 1}, {0, 2}, {1, 2}};

}  // namespace

Projections::Projections(const Points& subject, double dot_mm) {
  if (subject.empty() || !(dot_mm > 0)) fail("a projection needs a point, and dots of some size");
  io::Point mm{};
  for (int axis = 0; axis < 3; ++axis) {
    const auto [low, high] =
        std::ranges::minmax(subject, {}, [=](const io::Point& point) { return point[axis]; });
    high_[axis] = high[axis];
    mm[axis] = high[axis] - low[axis];
  }
  const double margin = kMargin * std::ranges::max(mm) + dot_mm;
  pixels_per_mm_ = kLongestSide / (std::ranges::max(mm) + 2 * margin);
  dot_ = static_cast<int>(std::ceil(dot_mm * pixels_per_mm_));
  for (int axis = 0; axis < 3; ++axis) {
    high_[axis] += margin;
    pixels_[axis] = static_cast<int>(std::lround((mm[axis] + 2 * margin) * pixels_per_mm_));
  }
  for (const auto [across, down] : kViews) {
    picture_.width += pixels_[across];
    picture_.height = std::max(picture_.height, pixels_[down]);
  }
  picture_.pixels.resize(int64_t{picture_.width} * picture_.height);
}

void Projections::draw(const Points& points, io::Colour colour) {
  // The pixels that a dot covers along an axis: the first, and one past the last.
  const auto covered = [&](const io::Point& point, int axis) {
    const double first = std::round((high_[axis] - point[axis]) * pixels_per_mm_ - dot_ / 2.0);
    const auto within = [&](double pixel) {
      return static_cast<int>(std::clamp<double>(pixel, 0, pixels_[axis]));
    };
    return std::pair(within(first), within(first + dot_));
  };
  int left = 0;
  for (const auto [across, down] : kViews) {
    const int top = (picture_.height - pixels_[down]) / 2;
    for (const io::Point& point : points) {
      const auto [x, x_end] = covered(point, across);
      for (auto [y, y_end] = covered(point, down); y < y_end; ++y)
        std::fill_n(picture_.pixels.data() + (top + y) * picture_.width + left + x, x_end - x,
                    colour);
    }
    left += pixels_[across];
  }
}

}  // namespace dtunet::vessel
