#pragma once

#include <array>
#include <cstdint>

#include "io/volume/grid.hpp"
#include "models/modality.hpp"

namespace dtunet::train {

struct PhantomOptions {
  models::Modality modality = models::Modality::ct;
  /// Voxels along i, j and k. The head is scaled to fill them.
  std::array<int64_t, 3> size{160, 192, 144};
  /// Millimetres between voxels along i, j and k.
  io::Point spacing{0.6, 0.6, 0.6};
  uint64_t seed = 0;
};

/// A synthetic angiogram (f32) with its exact labels (u8), on the CPU and in RAS order.
struct Phantom {
  Tensor image;
  Tensor lumen;
  Tensor centerline;
  /// The inside of the skull.
  Tensor cavity;
  io::Grid grid;
};

/// A plain head of scalp, skull, brain and arteries, painted as the training phantoms are.
Phantom make_head_phantom(const PhantomOptions& options);

/// A piece of some head in some scanner, as training sees them. It chooses its own spacing.
Phantom make_random_phantom(const PhantomOptions& options);

}  // namespace dtunet::train
