#include "io/dicom/slices.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "tensor/error.hpp"

namespace dtunet::io::dicom {
namespace {

/// Positions are rounded. Less than this share of a voxel is neither a tilt nor unevenness.
constexpr double kSlack = 0.1;
/// A missing slice doubles a step.
constexpr double kGap = 1.75;

/// From each slice to the next, along their normal.
std::vector<double> steps_of(const Stack& stack) {
  std::vector<double> steps;
  for (size_t i = 1; i < stack.slices.size(); ++i)
    steps.push_back((stack.slices[i].position - stack.slices[i - 1].position).dot(stack.normal()));
  return steps;
}

template <class T>
T lower_median(std::vector<T> values) {
  std::ranges::sort(values);
  return values[(values.size() - 1) / 2];
}

/// Of the section with the closest slices. A lone short step is where two sections meet.
double finest_step(const std::vector<double>& steps) {
  double finest = lower_median(steps);
  for (size_t i = 1; i < steps.size(); ++i) {
    if (std::abs(steps[i] - steps[i - 1]) < kSlack * steps[i]) finest = std::min(finest, steps[i]);
  }
  return finest;
}

/// A scanner changes its step for a whole section, and numbers its slices on without a break.
void expect_no_gap(const Stack& stack, const std::vector<double>& steps) {
  std::vector<int> jumps(steps.size());
  for (size_t i = 0; i < steps.size(); ++i)
    jumps[i] = std::abs(stack.slices[i + 1].number - stack.slices[i].number);
  const int usual_jump = lower_median(jumps);
  const double finest = finest_step(steps);
  const int64_t count = std::ssize(steps);
  for (int64_t i = 0; i < count; ++i) {
    const double around = lower_median(std::vector(steps.begin() + std::max<int64_t>(i - 2, 0),
                                                   steps.begin() + std::min(i + 3, count)));
    const bool skips_numbers = usual_jump == 1 && jumps[i] > 1 && steps[i] > 1.1 * finest;
    if (steps[i] > kGap * around || skips_numbers) {
      fail(
          "slices are missing: there is a gap of {:.3g} mm after slice {} of the {} that are here; "
          "copy or export the whole series again",
          steps[i], i + 1, count + 1);
    }
  }
}

/// Adds `weight` times a slice to a plane of `width`, with its first pixel at (`x`, `y`). Where the
/// slice does not reach, the plane becomes NaN.
void add_shifted(const Tensor& slice, double x, double y, float weight, int64_t width,
                 std::span<float> plane) {
  const int64_t rows = slice.shape()[0];
  const int64_t columns = slice.shape()[1];
  struct Between {
    int64_t low, high;
    float share;
  };
  const auto locate = [](double at, int64_t size) {
    const double inside = std::clamp(at, 0.0, size - 1.0);
    const auto low = static_cast<int64_t>(inside);
    return Between{low, std::min(low + 1, size - 1),
                   std::abs(at - inside) > 0.5 ? NAN : static_cast<float>(inside - low)};
  };
  std::vector<Between> in_row(width);
  for (int64_t i = 0; i < width; ++i) in_row[i] = locate(i - x, columns);
  for (int64_t j = 0; j < std::ssize(plane) / width; ++j) {
    const Between row = locate(j - y, rows);
    const float* upper = slice.data<float>() + row.low * columns;
    const float* lower = slice.data<float>() + row.high * columns;
    for (int64_t i = 0; i < width; ++i) {
      const auto [left, right, share] = in_row[i];
      const float above = upper[left] + share * (upper[right] - upper[left]);
      const float below = lower[left] + share * (lower[right] - lower[left]);
      plane[j * width + i] += weight * (above + row.share * (below - above));
    }
  }
}

/// The slices' first pixels, in the voxels of a grid that starts at the first and steps by `up`.
std::vector<Vector> places_of(const Stack& stack, const Vector& up) {
  Eigen::Matrix3d axes;
  axes << stack.across, stack.down, up;
  const Eigen::Matrix3d to_voxels = axes.inverse();
  std::vector<Vector> places;
  places.reserve(stack.slices.size());
  for (const Slice& slice : stack.slices)
    places.emplace_back(to_voxels * (slice.position - stack.slices.front().position));
  return places;
}

void interpolate(const Stack& stack, const std::vector<Vector>& places, const Tensor& volume) {
  const int64_t planes = volume.shape()[0];
  const int64_t plane_size = volume.count() / planes;
  const Tensor pixels = Tensor::empty({stack.rows, stack.columns}, DType::f32);
  float darkest = INFINITY;
  for (size_t i = 0; i < places.size(); ++i) {
    decode_voxels(stack.slices[i].format, stack.slices[i].pixels, pixels);
    darkest = std::min(darkest, std::ranges::min(pixels.span<float>()));
    const double own = places[i].z();
    const double before = i > 0 ? places[i - 1].z() : own - 1;
    const double next = i + 1 < places.size() ? places[i + 1].z() : own + 1;
    for (auto k = static_cast<int64_t>(std::floor(before)) + 1; k < next && k < planes; ++k) {
      const double at = std::min<double>(k, places.back().z());
      const double weight = at < own ? (at - before) / (own - before) : (next - at) / (next - own);
      if (weight < 1e-4) continue;
      add_shifted(pixels, places[i].x(), places[i].y(), static_cast<float>(weight),
                  volume.shape()[2], volume.span<float>().subspan(k * plane_size, plane_size));
    }
  }
  std::ranges::replace_if(
      volume.span<float>(), [](float value) { return std::isnan(value); }, darkest);
}

Point point_of(const Vector& vector) { return {vector.x(), vector.y(), vector.z()}; }

}  // namespace

void sort(Stack& stack) {
  std::ranges::stable_sort(stack.slices, {},
                           [&](const Slice& slice) { return slice.position.dot(stack.normal()); });
}

void fail_for_repeated_slices() {
  fail(
      "its series has several images of one slice, as from several phases or patients; name a "
      "folder that holds one scan");
}

void check(const Stack& stack) {
  const std::vector<double> steps = steps_of(stack);
  if (steps.empty()) fail("is one slice; name the folder with all the slices of the scan");
  if (std::ranges::min(steps) < 0.01) fail_for_repeated_slices();
  expect_no_gap(stack, steps);
}

VolumeHeader assemble(const Stack& stack) {
  const int64_t count = std::ssize(stack.slices);
  const Vector first = stack.slices.front().position;
  Vector up = stack.normal() * (stack.slices.back().position - first).dot(stack.normal()) /
              static_cast<double>(count - 1);
  std::vector<Vector> places = places_of(stack, up);
  bool is_even = true;
  bool is_upright = true;
  for (int64_t k = 0; k < count; ++k) {
    is_even = is_even && std::abs(places[k].z() - k) < kSlack;
    is_upright = is_upright && places[k].head<2>().norm() < kSlack;
  }
  if (is_even) {
    for (int64_t k = 0; k < count; ++k) places[k].z() = k;
  } else {
    up = stack.normal() * finest_step(steps_of(stack));
    places = places_of(stack, up);
  }
  Vector low = Vector::Zero();
  Vector high = Vector::Zero();
  for (Vector& place : places) {
    if (is_upright) place.head<2>().setZero();
    low = low.cwiseMin(place.array().round().matrix());
    high = high.cwiseMax(place.array().round().matrix());
  }
  for (Vector& place : places) place -= low;
  const Vector size = high - low + Vector(stack.columns, stack.rows, 1);
  if (!(size.prod() * sizeof(float) < Device::cpu().available_bytes())) {
    fail("its slices span {:.0f} x {:.0f} x {:.0f} voxels, more than memory holds; export a part",
         size.x(), size.y(), size.z());
  }

  VolumeHeader header;
  header.grid = {{std::llround(size.x()), std::llround(size.y()), std::llround(size.z())},
                 affine_of({point_of(stack.across), point_of(stack.down), point_of(up)},
                           point_of(first + low.x() * stack.across + low.y() * stack.down))};
  header.stored = geometry_of(header.grid);
  header.format = {VoxelType::f32};
  header.voxels = Tensor::zeros(header.grid.shape(), DType::f32);
  interpolate(stack, places, header.voxels);
  return header;
}

}  // namespace dtunet::io::dicom
