#include "vessel/atlas/intensity_volume.hpp"

#include "kernels/vessel/registration/intensity.hpp"
#include "kernels/vessel/registration/warp.hpp"

namespace dtunet::vessel {
namespace {

IntensityVolume in_blocks(const Tensor& voxels, const io::Grid& grid, double mm,
                          Tensor (*average)(const Tensor&, kernels::Extent)) {
  io::Point factors{};
  std::array<int64_t, 3> block{};
  std::array<int64_t, 3> size{};
  for (int axis = 0; axis < 3; ++axis) {
    // The excess keeps the rounding of a header from changing the block.
    factors[axis] = std::clamp(std::floor(1.01 * mm / grid.spacing()[axis]), 1.0,
                               static_cast<double>(grid.size[axis]));
    block[axis] = static_cast<int64_t>(factors[axis]);
    size[axis] = grid.size[axis] / block[axis];
  }
  return {average(voxels, {block[2], block[1], block[0]}), scaled(grid, factors, size)};
}

}  // namespace

IntensityVolume IntensityVolume::of(const Tensor& hu, const io::Grid& grid, double mm) {
  return in_blocks(hu, grid, mm, kernels::block_intensities);
}

IntensityVolume IntensityVolume::coarser(double mm) const {
  return in_blocks(intensities, grid, mm, kernels::block_means);
}

IntensityVolume IntensityVolume::smoothed(double sigma_mm) const {
  kernels::Coordinates sigmas{};
  for (int axis = 0; axis < 3; ++axis)
    sigmas[axis] = static_cast<float>(sigma_mm / grid.spacing()[axis]);
  return {kernels::smoothed(intensities, sigmas), grid};
}

IntensityVolume IntensityVolume::on(const io::Grid& lattice, const io::Affine& to_here) const {
  const io::Affine map = grid.to_world.inverse() * to_here * lattice.to_world;
  return {kernels::warped(intensities, voxel_map(map), extent_of(lattice)), lattice};
}

kernels::VoxelMap voxel_map(const io::Affine& affine) {
  kernels::VoxelMap map{};
  for (int row = 0; row < 3; ++row) std::ranges::copy(affine.rows[row], map.rows[row].begin());
  return map;
}

kernels::Extent extent_of(const io::Grid& grid) {
  return {grid.size[2], grid.size[1], grid.size[0]};
}

io::Affine translation(const io::Point& shift) {
  io::Affine affine;
  for (int axis = 0; axis < 3; ++axis) affine.rows[axis][3] = shift[axis];
  return affine;
}

io::Grid scaled(const io::Grid& grid, const io::Point& factors,
                const std::array<int64_t, 3>& size) {
  return {size, grid.to_world * translation({-0.5, -0.5, -0.5}) * io::Affine::scaling(factors) *
                    translation({0.5, 0.5, 0.5})};
}

}  // namespace dtunet::vessel
