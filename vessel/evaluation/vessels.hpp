#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernels/topology/betti.hpp"
#include "vessel/geometry/points.hpp"

namespace dtunet::vessel::evaluation {

/// One side of a comparison. A centerline alone is enough.
struct Vessels {
  Points centerline;
  /// A u8 mask of the lumen or of the centerline, if there is one.
  Tensor mask;
  bool is_lumen = false;
  /// What a centerline file tells in place of a mask. A radius of 0 is unknown.
  std::vector<double> radii_mm{};
  std::optional<kernels::BettiNumbers> topology{};
  /// The f32 labels that the mask was made of, if they are known.
  Tensor labels{};
};

/// A prediction and its truth, with their masks on one grid.
struct Comparison {
  io::Grid grid;
  Vessels predicted;
  Vessels truth;
  std::vector<std::string> warnings;
};

/// What a mask shows. One that is not told is a lumen, unless the truth is only a line.
enum class Kind { untold, lumen, centerline };

/// A mask, or else the points of a centerline file.
struct GivenSide {
  Tensor voxels;
  Kind kind = Kind::untold;
  Vessels sampled{};
  Tensor labels{};  ///< f32, on the CPU
};

/// Thins the lumens by Lee's method, and keeps what lies in `region` if there is one.
Comparison compare_masks(const GivenSide& predicted, const GivenSide& truth, const io::Grid& grid,
                         const Tensor& region = {});

}  // namespace dtunet::vessel::evaluation
