#include "tests/vessel/lumen/phantoms.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "kernels/device/random.cuh"
#include "kernels/topology/components.hpp"
#include "kernels/volume/maps.hpp"
#include "vessel/geometry/tubes.hpp"
#include "vessel/geometry/vectors.hpp"

namespace dtunet::test {
namespace {

using namespace vessel;

constexpr double kPi = std::numbers::pi;
constexpr double kSlabVoxels = 3;

class Draws {
 public:
  explicit Draws(uint64_t seed) : seed_(seed) {}

  double between(double low, double high) {
    return low + (high - low) * kernels::random_unit(seed_, count_++);
  }
  double by_ratio(double low, double high) { return low * std::pow(high / low, between(0, 1)); }
  double normal() {
    const double size = std::sqrt(-2 * std::log(between(1e-7, 1)));
    return size * std::cos(between(0, 2 * kPi));
  }
  std::array<Point, 3> axes() {
    const Point first = unit(Point{normal(), normal(), normal()});
    const Point second = unit(cross(first, {normal(), normal(), normal()}));
    return {first, second, cross(first, second)};
  }

 private:
  uint64_t seed_;
  int64_t count_ = 0;
};

/// The anatomy, in voxels of the mean size about the middle of the volume.
struct Scene {
  Scene(const LumenPhantomOptions& given, Draws& draws)
      : options(given),
        half(12 + 2.5 * given.radius),
        axes(draws.axes()),
        bend(draws.between(0, 0.12) * half),
        side(draws.between(0, 2 * kPi)),
        neighbour(draws.between(0.6, 1.5) * given.radius),
        bone(draws.between(2, 5)),
        gap(std::max(0.0, draws.between(-1, 1))) {}

  bool has(Hardship hardship) const { return options.hardship == hardship; }
  double share_along(double s) const { return std::clamp((s + half) / (2 * half), 0.0, 1.0); }

  double radius(double s) const {
    if (has(Hardship::taper)) return options.radius * (1.4 - 0.9 * share_along(s));
    const double dip = has(Hardship::stenosis) ? std::exp(-std::pow(s / options.radius, 2) / 2) : 0;
    return options.radius * (1 - dip / 2);
  }

  double slope(double s) const { return bend * kPi / half * std::cos(s * kPi / half); }

  /// Across the vessel in x and y, and along it in z.
  Point straightened(const Point& place) const {
    const double s = dot(place, axes[0]);
    const double x = dot(place, axes[1]) - bend * std::sin(s * kPi / half);
    return {x / std::sqrt(1 + slope(s) * slope(s)), dot(place, axes[2]), s};
  }

  Point on_line(double s) const {
    const double off = has(Hardship::off_centre) ? radius(s) / 2 : 0;
    const double x = off * std::cos(side) * std::sqrt(1 + slope(s) * slope(s));
    return s * axes[0] + (bend * std::sin(s * kPi / half) + x) * axes[1] +
           off * std::sin(side) * axes[2];
  }

  bool in_lumen(const Point& at) const {
    const double axis_ratio = has(Hardship::oval) ? 2 : 1;
    return at[0] * at[0] / axis_ratio + at[1] * at[1] * axis_ratio < std::pow(radius(at[2]), 2);
  }

  /// In contrasts above the background.
  double brightness(const Point& place) const {
    const Point at = straightened(place);
    if (in_lumen(at)) return has(Hardship::fading) ? 1 - 0.7 * share_along(at[2]) : 1;
    const Point aside{std::cos(side), std::sin(side), 0};
    if (has(Hardship::bone) && dot(at, aside) > options.radius + gap) return bone;
    const Point from_neighbour = Point{at[0], at[1], 0} - (options.radius + neighbour) * aside;
    return has(Hardship::touching) && norm(from_neighbour) < neighbour ? 1 : 0;
  }

  LumenPhantomOptions options;
  double half;
  std::array<Point, 3> axes;
  double bend;
  double side;
  double neighbour;
  double bone;
  double gap;
};

/// The mean over a voxel with these edges, from points that are spread evenly along each.
double partial_volume(const Scene& scene, const Point& centre, const std::array<Point, 3>& edges) {
  constexpr int kPoints = 13;
  double sum = 0;
  for (int i = 0; i < kPoints; ++i) {
    const auto at = [=](int factor) { return (i * factor % kPoints + 0.5) / kPoints - 0.5; };
    sum += scene.brightness(centre + at(1) * edges[0] + at(3) * edges[1] + at(9) * edges[2]);
  }
  return sum / kPoints;
}

void blur_along(std::span<float> values, int64_t size, int64_t stride, double sigma) {
  const std::vector<float> before(values.begin(), values.end());
  const auto reach = static_cast<int64_t>(std::ceil(3 * sigma));
  std::vector<double> kernel;
  for (int64_t i = -reach; i <= reach; ++i) kernel.push_back(std::exp(-std::pow(i / sigma, 2) / 2));
  for (int64_t at = 0; at < std::ssize(values); ++at) {
    const int64_t place = at / stride % size;
    double sum = 0;
    double total = 0;
    for (int64_t i = std::max(-reach, -place); i <= std::min(reach, size - 1 - place); ++i) {
      sum += kernel[i + reach] * before[at + i * stride];
      total += kernel[i + reach];
    }
    values[at] = static_cast<float>(sum / total);
  }
}

}  // namespace

LumenPhantomOptions LumenPhantomOptions::drawn(Hardship hardship, uint64_t seed) {
  Draws draws(kernels::random_bits(seed, static_cast<int>(hardship)));
  LumenPhantomOptions options{.hardship = hardship, .seed = kernels::random_bits(seed, 100)};
  options.radius = draws.by_ratio(2, 7);
  options.blur = draws.between(0.3, 1);
  options.contrast = draws.by_ratio(100, 1000);
  options.background = draws.between(0, 100);
  options.noise = options.contrast / draws.by_ratio(6, 30);
  const double in_plane = draws.by_ratio(0.3, 1);
  options.spacing = {in_plane, in_plane, in_plane * draws.by_ratio(1, 2)};
  return options;
}

LumenPhantom::LumenPhantom(const LumenPhantomOptions& given) : options(given) {
  Draws draws(options.seed);
  const Scene scene(options, draws);
  const double voxel_mm = std::cbrt(options.spacing[0] * options.spacing[1] * options.spacing[2]);
  std::array<Point, 3> edges = draws.axes();
  Point corner{draws.between(0, 1), draws.between(0, 1), draws.between(0, 1)};
  for (int axis = 0; axis < 3; ++axis) {
    edges[axis] = options.spacing[axis] / voxel_mm * edges[axis];
    grid.size[axis] = std::llround(2 * scene.half / norm(edges[axis]));
    corner = corner - static_cast<double>(grid.size[axis]) / 2 * edges[axis];
  }
  for (int row = 0; row < 3; ++row) {
    const auto mm = [&](const Point& column) { return voxel_mm * column[row]; };
    grid.to_world.rows[row] = {mm(edges[0]), mm(edges[1]), mm(edges[2]), mm(corner)};
  }

  scan = Tensor::empty(grid.shape(), DType::f32);
  lumen = Tensor::empty(grid.shape(), DType::u8);
  const std::span<float> values = scan.span<float>();
  const std::span<uint8_t> inside = lumen.span<uint8_t>();
  slabs_.resize(values.size());
  const auto [columns, rows, slices] = grid.size;
  for (int64_t at = 0; at < scan.count(); ++at) {
    const std::array<int64_t, 3> index{at % columns, at / columns % rows, at / columns / rows};
    Point place = corner;
    for (int axis = 0; axis < 3; ++axis)
      place = place + static_cast<double>(index[axis]) * edges[axis];
    const Point straight = scene.straightened(place);
    values[at] = static_cast<float>(partial_volume(scene, place, edges));
    inside[at] = scene.in_lumen(straight);
    const double slab = std::floor((straight[2] + 0.75 * scene.half) / kSlabVoxels);
    slabs_[at] = slab + 1 <= 1.5 * scene.half / kSlabVoxels ? static_cast<int>(slab) : -1;
  }
  blur_along(values, columns, 1, options.blur / norm(edges[0]));
  blur_along(values, rows, columns, options.blur / norm(edges[1]));
  blur_along(values, slices, columns * rows, options.blur / norm(edges[2]));
  for (float& value : values)
    value = options.background + options.contrast * value + options.noise * draws.normal();

  for (int step = -40; step <= 40; ++step)
    line.points.push_back(voxel_mm * scene.on_line(step * scene.half / 20));
}

LumenScore LumenPhantom::score(const Tensor& found) const {
  std::map<int, std::array<double, 2>> volumes;
  const std::span<uint8_t> truth = lumen.span<uint8_t>();
  const std::span<uint8_t> guess = found.span<uint8_t>();
  for (size_t at = 0; at < slabs_.size(); ++at) {
    if (slabs_[at] < 0 || truth[at] + guess[at] == 0) continue;
    volumes[slabs_[at]][0] += truth[at];
    volumes[slabs_[at]][1] += guess[at];
  }
  const auto radius = [](double volume) { return std::sqrt(volume / kSlabVoxels / kPi); };
  double error = 0;
  for (const auto& [slab, pair] : volumes) error += std::abs(radius(pair[0]) - radius(pair[1]));
  const auto count = [](const Tensor& mask) {
    return static_cast<double>(kernels::count_foreground(mask));
  };
  return {2 * count(kernels::logical_and(lumen, found)) / (count(lumen) + count(found)),
          error / static_cast<double>(volumes.size())};
}

Tensor LumenPhantom::half_maximum() const {
  const Tensor seeds = vessel::draw_centerlines({line}, grid);
  const double brightest = std::ranges::max(kernels::masked(scan, seeds).to_vector<float>());
  const auto level = static_cast<float>((brightest + options.background) / 2);
  return kernels::components_touching(kernels::threshold(scan, level), seeds,
                                      kernels::Connectivity::faces);
}

}  // namespace dtunet::test
