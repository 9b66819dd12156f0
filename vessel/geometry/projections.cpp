#include "vessel/geometry/projections.hpp"

#include <algorithm>
#include <cmath>

#include "tensor/error.hpp"

namespace dtunet::vessel {
namespace {

constexpr int kLongestSide = 800;  // pixels
constexpr double kMargin = 0.03;

}  // namespace

Frame::Frame(const Points& subject, double dot_mm, int longest_side_pixels) {
  if (subject.empty() || !(dot_mm > 0)) fail("a projection needs a point, and dots of some size");
  io::Point mm{};
  for (int axis = 0; axis < 3; ++axis) {
    const auto [least, most] =
        std::ranges::minmax(subject, {}, [=](const io::Point& point) { return point[axis]; });
    high[axis] = most[axis];
    mm[axis] = most[axis] - least[axis];
  }
  const double margin = kMargin * std::ranges::max(mm) + dot_mm;
  pixels_per_mm = longest_side_pixels / (std::ranges::max(mm) + 2 * margin);
  for (int axis = 0; axis < 3; ++axis) {
    high[axis] += margin;
    pixels[axis] = static_cast<int>(std::lround((mm[axis] + 2 * margin) * pixels_per_mm));
  }
}

Projections::Projections(const Points& subject, double dot_mm)
    : frame_(subject, dot_mm, kLongestSide),
      dot_(static_cast<int>(std::ceil(dot_mm * frame_.pixels_per_mm))) {
  for (const auto [across, down] : kViews) {
    picture_.width += frame_.pixels[across];
    picture_.height = std::max(picture_.height, frame_.pixels[down]);
  }
  picture_.pixels.resize(int64_t{picture_.width} * picture_.height);
}

void Projections::draw(const Points& points, io::Colour colour) {
  // The pixels that a dot covers along an axis: the first, and one past the last.
  const auto covered = [&](const io::Point& point, int axis) {
    const double first =
        std::round((frame_.high[axis] - point[axis]) * frame_.pixels_per_mm - dot_ / 2.0);
    const auto within = [&](double pixel) {
      return static_cast<int>(std::clamp<double>(pixel, 0, frame_.pixels[axis]));
    };
    return std::pair(within(first), within(first + dot_));
  };
  int left = 0;
  for (const auto [across, down] : kViews) {
    const int top = (picture_.height - frame_.pixels[down]) / 2;
    for (const io::Point& point : points) {
      const auto [x, x_end] = covered(point, across);
      for (auto [y, y_end] = covered(point, down); y < y_end; ++y)
        std::fill_n(picture_.pixels.data() + (top + y) * picture_.width + left + x, x_end - x,
                    colour);
    }
    left += frame_.pixels[across];
  }
}

}  // namespace dtunet::vessel
