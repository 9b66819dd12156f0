#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "kernels/vessel/augment/deformation.hpp"
#include "train/data/prepared_case.hpp"

namespace dtunet::train {

/// Where a patch lies, before augmentation.
struct Placement {
  int64_t stored_case;
  kernels::Box box;
  kernels::Position pivot{};  // a voxel of the case, in the box, that no rotation should move
};

/// nnU-Net's choice of patches: anywhere in any case, but every third one around a vessel.
class RandomPatches {
 public:
  explicit RandomPatches(kernels::Extent patch) : patch_(patch) {}

  /// Cases are numbered as they are taken. One with neither a vessel nor a region is taken only
  /// `as_background`.
  bool add(const PreparedCase& prepared, bool as_background = false);

  /// Patch `number` of the whole run.
  Placement place(int64_t number, uint64_t key) const;

 private:
  using Voxel = std::array<int64_t, 3>;
  struct Site {
    kernels::Extent whole;
    kernels::Box labelled;
    // Even samples of the lumen and of the region, if there is one.
    std::vector<Voxel> vessel, known;
  };

  kernels::Extent patch_;
  std::vector<Site> sites_;
  std::vector<int64_t> with_vessel_;
};

}  // namespace dtunet::train
