#include "tests/vessel/atlas/synthetic_atlas.hpp"

#include <cmath>
#include <fstream>
#include <random>

#include "io/files/output_files.hpp"

namespace dtunet::test {
namespace {

using io::Point;

/// Of a pair of ellipsoids at x and -x, or of one if x is 0.
bool within(const Point& at, const Point& centre, const Point& radii, double margin = 0) {
  const double x = (std::abs(at[0]) - centre[0]) / (radii[0] + margin);
  const double y = (at[1] - centre[1]) / (radii[1] + margin);
  const double z = (at[2] - centre[2]) / (radii[2] + margin);
  return x * x + y * y + z * z < 1;
}

bool near_brain(const Point& at, double margin) {
  return within(at, {0, 0, 10}, {62, 80, 48}, margin) ||
         within(at, {0, -35, -28}, {45, 35, 28}, margin) ||
         within(at, {35, 18, -22}, {20, 30, 22}, margin);
}

bool in_ventricle(const Point& at) { return within(at, {12, 0, 15}, {7, 28, 8}); }

float hounsfield(const Point& at) {
  if (near_brain(at, 0)) return in_ventricle(at) ? 8 : 35;
  if (near_brain(at, 7) || within(at, {0, -15, -150}, {14, 14, 95})) return 1000;
  if (within(at, {0, 50, -50}, {14, 28, 14})) return -950;
  const bool soft = near_brain(at, 13) || within(at, {0, 40, -55}, {52, 45, 55}) ||
                    within(at, {0, -5, -120}, {55, 58, 110}) ||
                    within(at, {0, -5, -250}, {190, 90, 90});
  return soft ? 45 : -990;
}

float territory(const Point& at) {
  if (!near_brain(at, -4)) return 0;
  if (in_ventricle(at)) return 5;
  return (at[1] > 0 ? 1.0F : 3.0F) + (at[0] > 0 ? 1.0F : 0.0F);
}

Tensor drawn(const io::Grid& grid, const std::function<float(const Point&)>& value) {
  Tensor voxels = Tensor::empty(grid.shape(), DType::f32);
  float* voxel = voxels.data<float>();
  for (int64_t k = 0; k < grid.size[2]; ++k) {
    for (int64_t j = 0; j < grid.size[1]; ++j) {
      for (int64_t i = 0; i < grid.size[0]; ++i)
        *voxel++ = value(grid.to_world({double(i), double(j), double(k)}));
    }
  }
  return voxels;
}

}  // namespace

bool in_synthetic_brain(const Point& at) { return near_brain(at, 0); }

io::Grid grid_about(const Point& centre, const Point& lengths, double mm) {
  io::Grid grid{{}, io::Affine::scaling({mm, mm, mm})};
  for (int axis = 0; axis < 3; ++axis) {
    grid.size[axis] = std::lround(lengths[axis] / mm);
    grid.to_world.rows[axis][3] = centre[axis] - mm * static_cast<double>(grid.size[axis] - 1) / 2;
  }
  return grid;
}

io::Volume scan_synthetic_head(const io::Grid& grid, const HeadMap& to_head) {
  std::minstd_rand random(1);
  std::uniform_real_distribution<float> noise(-9, 9);
  return io::make_volume(
      drawn(grid, [&](const Point& at) { return hounsfield(to_head(at)) + noise(random); }), grid);
}

void write_synthetic_atlas(const std::filesystem::path& folder) {
  const io::Grid grid = grid_about({}, {180, 212, 168}, 2);
  save_volume(folder / "template.nii", drawn(grid, hounsfield), grid);
  save_volume(folder / "brain.nii.gz", drawn(grid, in_synthetic_brain), grid);
  // Cropped, and stored from right to left.
  io::Grid other = grid_about({}, {120, 156, 120}, 1.5);
  for (double& entry : other.to_world.rows[0]) entry = -entry;
  save_volume(folder / "territories.nii.gz", drawn(other, territory), other);
  std::ofstream(folder / "territories.tsv")
      << "index\tname\n1\tfront left\n2\tfront right\n3\tback left\n4\tback right\n5\tventricle\n";
}

void save_volume(const std::filesystem::path& path, const Tensor& voxels, const io::Grid& grid) {
  io::OutputFiles files;
  io::add_volume(files, path, voxels, io::make_volume(voxels, grid));
  files.commit();
}

}  // namespace dtunet::test
