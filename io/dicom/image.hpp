#pragma once

#include <string>
#include <vector>

#include <Eigen/Geometry>

#include "io/volume/sidecar.hpp"

namespace dtunet::io::dicom {

using Vector = Eigen::Vector3d;

/// What dcm2niix reports of one file. Places and directions are in RAS millimetres.
struct Image {
  size_t file = 0;  // its index
  bool is_readable = false;
  bool is_packed = false;  // compressed in a way that dcm2niix leaves to GDCM

  int64_t series = -1;
  int number = 0;
  int echo = 0;
  int is_phase = 0;
  /// Known of each series, by one of its files.
  StatedModality modality = StatedModality::nothing;
  std::string study{};

  int columns = 0;
  int rows = 0;
  int frames = 0;
  Vector spacing = Vector::Ones();
  Vector across = Vector::Zero();  // of unit length, along a row
  Vector down = Vector::Zero();
  std::vector<Vector> positions{};  // of the first pixel of each frame

  bool is_placed() const { return across.cross(down).norm() > 0.5 && !positions.empty(); }
};

}  // namespace dtunet::io::dicom
