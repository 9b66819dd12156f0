#include "io/volume/grid.hpp"

#include <algorithm>
#include <cmath>

#include <Eigen/Core>
#include <Eigen/LU>

namespace dtunet::io {
namespace {

using TopRows = Eigen::Matrix<double, 3, 4, Eigen::RowMajor>;

Eigen::Matrix4d as_matrix(const Affine& affine) {
  Eigen::Matrix4d matrix = Eigen::Matrix4d::Identity();
  matrix.topRows<3>() = Eigen::Map<const TopRows>(affine.rows[0].data());
  return matrix;
}

Affine as_affine(const Eigen::Matrix4d& matrix) {
  Affine affine;
  Eigen::Map<TopRows>(affine.rows[0].data()) = matrix.topRows<3>();
  return affine;
}

}  // namespace

Affine Affine::scaling(const Point& factors) {
  return as_affine(Eigen::Vector4d(factors[0], factors[1], factors[2], 1).asDiagonal());
}

Point Affine::operator()(const Point& point) const {
  const Eigen::Vector4d moved = as_matrix(*this) * Eigen::Vector4d(point[0], point[1], point[2], 1);
  return {moved[0], moved[1], moved[2]};
}

Affine Affine::operator*(const Affine& first) const {
  return as_affine(as_matrix(*this) * as_matrix(first));
}

Affine Affine::inverse() const { return as_affine(as_matrix(*this).inverse()); }

double Affine::determinant() const { return as_matrix(*this).determinant(); }

Point Grid::spacing() const {
  const Eigen::RowVector4d lengths = as_matrix(to_world).colwise().norm();
  return {lengths[0], lengths[1], lengths[2]};
}

double Grid::voxel_mm3() const { return std::abs(to_world.determinant()); }

bool Grid::matches(const Grid& other, double voxels) const {
  if (size != other.size) return false;
  const double tolerance = voxels * std::ranges::min(spacing());
  const Eigen::Matrix4d difference = as_matrix(to_world) - as_matrix(other.to_world);
  for (int corner = 0; corner < 8; ++corner) {
    Eigen::Vector4d index = Eigen::Vector4d::Ones();
    for (int axis = 0; axis < 3; ++axis) {
      index[axis] = static_cast<double>((corner >> axis & 1) * size[axis]) - 0.5;
    }
    if (!((difference * index).norm() <= tolerance)) return false;
  }
  return true;
}

}  // namespace dtunet::io
