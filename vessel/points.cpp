#include "vessel/points.hpp"

#include <cmath>

#include "io/point_cloud.hpp"
#include "kernels/expect.hpp"
#include "kernels/topology/bit_mask.hpp"
#include "kernels/topology/bits.cuh"
#include "tensor/error.hpp"

namespace dtunet::vessel {
namespace {

/// Calls `visit(z, y, x)` for each non-zero voxel.
template <class Visit>
void for_each_voxel(const Tensor& mask, const io::Grid& grid, Visit visit) {
  kernels::expect_tensor("mask", mask, grid.shape(), DType::u8, Device::cpu());
  const kernels::BitMask bits = kernels::BitMask::pack(mask);
  const std::span<const uint64_t> words(bits.words(), bits.layout.words());
  for (int64_t word = 0; word < std::ssize(words); ++word) {
    if (words[word] == 0) continue;
    const auto [z, y, x] = bits.layout.coordinates(64 * word);
    for (uint64_t left = words[word]; left != 0; left &= left - 1)
      visit(z, y, x + kernels::lowest_bit(left));
  }
}

io::Point place(const io::Grid& grid, double z, double y, double x) {
  return grid.to_world({x, y, z});
}

}  // namespace

Points voxel_centres(const Tensor& mask, const io::Grid& grid) {
  Points centres;
  for_each_voxel(mask.to(Device::cpu()), grid,
                 [&](int64_t z, int64_t y, int64_t x) { centres.push_back(place(grid, z, y, x)); });
  return centres;
}

Points wall_points(const Tensor& mask, const io::Grid& grid) {
  constexpr int kSteps[6][3] = {{-1, 0, 0}, {1, 0, 0},  {0, -1, 0},
                                {0, 1, 0},  {0, 0, -1}, {0, 0, 1}};
  const Tensor on_host = mask.to(Device::cpu());
  const uint8_t* voxels = on_host.data<uint8_t>();
  const kernels::Extent extent = kernels::Extent::of(mask);
  Points wall;
  for_each_voxel(on_host, grid, [&](int64_t z, int64_t y, int64_t x) {
    for (const auto [dz, dy, dx] : kSteps) {
      if (extent.contains(z + dz, y + dy, x + dx) &&
          voxels[extent.offset(z + dz, y + dy, x + dx)] == 0) {
        wall.push_back(place(grid, z + dz / 2.0, y + dy / 2.0, x + dx / 2.0));
      }
    }
  });
  return wall;
}

std::vector<float> values_at(const Tensor& volume, const io::Grid& grid, const Points& points) {
  kernels::expect_tensor("volume", volume, grid.shape(), volume.dtype(), volume.device());
  const Tensor on_host = volume.to(Device::cpu());
  const kernels::Extent extent = kernels::Extent::of(volume);
  const io::Affine to_voxels = grid.to_world.inverse();
  std::vector<float> values(points.size());
  for (size_t i = 0; i < points.size(); ++i) {
    const io::Point at = to_voxels(points[i]);
    const int64_t z = std::llround(at[2]), y = std::llround(at[1]), x = std::llround(at[0]);
    if (!extent.contains(z, y, x)) continue;
    const int64_t voxel = extent.offset(z, y, x);
    values[i] =
        volume.dtype() == DType::u8 ? on_host.data<uint8_t>()[voxel] : on_host.data<float>()[voxel];
  }
  return values;
}

std::vector<Neighbour> nearest(const Points& points, const Points& others) {
  if (others.empty()) fail("an empty set has no nearest point");
  const io::PointCloud cloud{others};
  const io::PointTree tree(3, cloud);
  std::vector<Neighbour> found(points.size());
#pragma omp parallel for schedule(dynamic, 1024)
  for (size_t i = 0; i < points.size(); ++i) {
    uint32_t index = 0;
    double squared = 0;
    tree.knnSearch(points[i].data(), 1, &index, &squared);
    found[i] = {index, std::sqrt(squared)};
  }
  return found;
}

std::vector<std::vector<uint32_t>> nearest_several(const Points& points, const Points& others,
                                                   size_t count) {
  const io::PointCloud cloud{others};
  const io::PointTree tree(3, cloud);
  std::vector<std::vector<uint32_t>> found(points.size(), std::vector<uint32_t>(count));
#pragma omp parallel for schedule(dynamic, 64)
  for (size_t i = 0; i < points.size(); ++i) {
    std::vector<double> squared(count);
    found[i].resize(tree.knnSearch(points[i].data(), count, found[i].data(), squared.data()));
  }
  return found;
}

}  // namespace dtunet::vessel
