#pragma once

#include "kernels/vessel/phantom/scene.hpp"

namespace dtunet::kernels {

/// For each small cube of voxels, the strokes that reach it. A voxel then looks at a few strokes
/// and writes only itself, so painting needs no atomics.
struct Bricks {
  static constexpr int64_t kSide = 4;

  explicit Bricks(const Scene& scene);

  Extent counts;
  std::vector<uint32_t> starts;  // in `strokes`, for each brick and after the last
  std::vector<uint32_t> strokes;
};

}  // namespace dtunet::kernels
