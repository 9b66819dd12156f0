#include "tests/kernels/topology/masks.hpp"

#include <cstdlib>
#include <random>

namespace dtunet::test {
namespace {

using kernels::Extent;

template <class Visit>
void each_point(Extent extent, Visit visit) {
  for (int64_t z = 0; z < extent.d; ++z) {
    for (int64_t y = 0; y < extent.h; ++y) {
      for (int64_t x = 0; x < extent.w; ++x) visit(Point{z, y, x});
    }
  }
}

/// Corners - edges + faces - cubes. On a grid of half voxels, each of them is one point, with as
/// many odd coordinates as it has dimensions.
int64_t euler_characteristic(const Mask& mask) {
  const Extent fine{2 * mask.extent.d + 1, 2 * mask.extent.h + 1, 2 * mask.extent.w + 1};
  std::vector<bool> counted(fine.voxels());
  int64_t sum = 0;
  for (const Point& p : mask.points()) {
    each_point({3, 3, 3}, [&](Point part) {
      const auto [z, y, x] = p + p + part;
      if (!counted[fine.offset(z, y, x)]) sum += (z + y + x) % 2 == 0 ? 1 : -1;
      counted[fine.offset(z, y, x)] = true;
    });
  }
  return sum;
}

}  // namespace

Mask Mask::where(Extent extent, const std::function<bool(Point)>& inside) {
  Mask mask{extent, {}};
  each_point(extent, [&](Point p) { mask.voxels.push_back(inside(p) ? 1 : 0); });
  return mask;
}

Mask Mask::solid(Extent extent) { return {extent, std::vector<uint8_t>(extent.voxels(), 1)}; }

Mask Mask::random(Extent extent, double density, unsigned seed) {
  std::mt19937 engine(seed);
  return where(extent, [&](Point) { return engine() % 1000 < density * 1000; });
}

Mask Mask::of(const Tensor& tensor) { return {Extent::of(tensor), tensor.to_vector<uint8_t>()}; }

Tensor Mask::on(Device device) const { return Tensor::from(voxels, extent.shape(), device); }

std::vector<Point> Mask::points() const {
  std::vector<Point> found;
  each_point(extent, [&](Point p) {
    if (has(p)) found.push_back(p);
  });
  return found;
}

Mask Mask::placed(Point shift, Extent whole) const {
  return where(whole, [&](Point p) { return has(p + Point{-shift[0], -shift[1], -shift[2]}); });
}

Mask Mask::framed_background() const {
  return where({extent.d + 2, extent.h + 2, extent.w + 2},
               [&](Point p) { return !has(p + Point{-1, -1, -1}); });
}

Point operator+(Point a, Point b) { return {a[0] + b[0], a[1] + b[1], a[2] + b[2]}; }

std::vector<Point> steps(int neighbours) {
  std::vector<Point> found;
  each_point({3, 3, 3}, [&](Point p) {
    const Point step = p + Point{-1, -1, -1};
    const int64_t axes = std::abs(step[0]) + std::abs(step[1]) + std::abs(step[2]);
    if (axes == 1 || (axes > 1 && neighbours == 26)) found.push_back(step);
  });
  return found;
}

std::vector<std::vector<Point>> components(const Mask& mask, int neighbours) {
  const std::vector<Point> around = steps(neighbours);
  Mask left = mask;
  std::vector<std::vector<Point>> found;
  std::vector<Point> open;
  const auto take = [&](Point p) {
    if (!left.has(p)) return;
    left.voxels[left.index(p)] = 0;
    found.back().push_back(p);
    open.push_back(p);
  };
  each_point(mask.extent, [&](Point start) {
    if (!left.has(start)) return;
    found.emplace_back();
    take(start);
    while (!open.empty()) {
      const Point p = open.back();
      open.pop_back();
      for (const Point& step : around) take(p + step);
    }
  });
  return found;
}

Betti betti(const Mask& mask) {
  const int64_t pieces = std::ssize(components(mask, 26));
  const int64_t cavities = std::ssize(components(mask.framed_background(), 6)) - 1;
  return {pieces, pieces + cavities - euler_characteristic(mask), cavities};
}

Mask with_threads(int count, const std::function<Tensor()>& work) {
  const int before = cpu_threads();
  set_cpu_threads(count);
  Mask result = Mask::of(work());
  set_cpu_threads(before);
  return result;
}

}  // namespace dtunet::test
