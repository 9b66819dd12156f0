#include "vessel/geometry/points.hpp"

#include <cmath>

#include "io/centerlines/point_cloud.hpp"
#include "kernels/runtime/expect.hpp"
#include "tensor/error.hpp"
#include "vessel/geometry/host_mask.hpp"

namespace dtunet::vessel {
namespace {

HostMask checked(const Tensor& mask, const io::Grid& grid) {
  kernels::expect_tensor("mask", mask, grid.shape(), DType::u8, mask.device());
  return HostMask(mask);
}

io::Point place(const io::Grid& grid, double z, double y, double x) {
  return grid.to_world({x, y, z});
}

}  // namespace

Points voxel_centres(const Tensor& mask, const io::Grid& grid) {
  Points centres;
  checked(mask, grid).for_each_voxel([&](int64_t z, int64_t y, int64_t x) {
    centres.push_back(place(grid, z, y, x));
  });
  return centres;
}

Points wall_points(const Tensor& mask, const io::Grid& grid) {
  constexpr int kSteps[6][3] = {{-1, 0, 0}, {1, 0, 0},  {0, -1, 0},
                                {0, 1, 0},  {0, 0, -1}, {0, 0, 1}};
  const HostMask voxels = checked(mask, grid);
  const kernels::Extent extent = kernels::Extent::of(mask);
  Points wall;
  voxels.for_each_voxel([&](int64_t z, int64_t y, int64_t x) {
    for (const auto& [dz, dy, dx] : kSteps) {
      if (extent.contains(z + dz, y + dy, x + dx) && !voxels.has(z + dz, y + dy, x + dx)) {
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
