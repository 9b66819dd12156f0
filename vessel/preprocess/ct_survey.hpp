#pragma once

#include <optional>

#include "io/volume/grid.hpp"
#include "vessel/geometry/coarse.hpp"

namespace dtunet::vessel {

/// Where the vessels of a head may run, as u8 masks of 1 mm voxels over one field of view.
struct VesselSpace {
  Tensor brain;         // stays clear of the skull
  Tensor cavity;        // with the sinuses on the skull
  Tensor surroundings;  // also the skull base and the top of the neck
  Tensor candidates;    // what in the cavity is as bright as a vessel and is not plainly bone

  /// Over the part `box` of a volume of `whole`, to within a millimetre.
  VesselSpace part(const kernels::Box& box, kernels::Extent whole) const;

  /// Where an f32 or u8 volume of vessels over the same field may go on: anywhere in the cavity,
  /// and beyond it along wide ones. The scalp and the face have only narrow ones.
  Tensor reach_of(const Tensor& vessels) const;
  /// Where a piece of them may start: in the brain, or where it is wide in the cavity. Along the
  /// skull, a thin piece on its own is more often noise on the rim of the bone.
  Tensor starts_of(const Tensor& vessels) const;
};

/// A quick look at a CT, before the network's.
struct CtSurvey {
  float blood;  // its arteries, in Hounsfield units; a usual value if it has none
  std::optional<VesselSpace> space;  // absent for a crop, or a scan without a skull
};

CtSurvey survey_ct(const Tensor& hu, const io::Grid& canonical_grid);

}  // namespace dtunet::vessel
