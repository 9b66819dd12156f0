#pragma once

#include "kernels/vessel/registration/warp.hpp"
#include "vessel/atlas/atlas.hpp"

namespace dtunet::vessel {

/// Where each place of a scan lies in an atlas: an affine map and then a smooth deformation.
struct Alignment {
  /// From the scan's millimetres to the voxels of the atlas's lattice.
  io::Affine to_lattice;
  /// On that lattice; see kernels/vessel/registration/warp.hpp.
  Tensor field;
  io::Affine lattice_to_world;
  /// The correlation of local contrast in the scan and the deformed template.
  double similarity = 0;

  /// From coordinates that `scan` takes to the scan's millimetres, to those that `atlas` takes to
  /// the atlas's.
  kernels::Warp warp(const io::Affine& scan, const io::Affine& atlas) const;
};

/// Runs on the scan's device. Fails, with the reason, unless the result is that of a head.
Alignment align(const Atlas& atlas, const Tensor& hu, const io::Grid& grid);

}  // namespace dtunet::vessel
