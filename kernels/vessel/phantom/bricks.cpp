#include "kernels/vessel/phantom/bricks.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace dtunet::kernels {
namespace {

constexpr auto kVoxels = static_cast<float>(Bricks::kSide);

/// The bricks from `first` to before `second` that an interval of an axis touches.
std::pair<int64_t, int64_t> touched(float a, float b, float reach, float spacing, int64_t count) {
  const auto brick = [&](float mm) { return std::floor((mm / spacing + 0.5F) / kVoxels); };
  const auto most = static_cast<float>(count);
  return {static_cast<int64_t>(clamped(brick(std::min(a, b) - reach), 0, most)),
          static_cast<int64_t>(clamped(brick(std::max(a, b) + reach) + 1, 0, most))};
}

/// In voxels.
float middle(int64_t brick) { return kVoxels * static_cast<float>(brick) + (kVoxels - 1) / 2; }

}  // namespace

Bricks::Bricks(const Scene& scene)
    : counts{(scene.extent.d + kSide - 1) / kSide, (scene.extent.h + kSide - 1) / kSide,
             (scene.extent.w + kSide - 1) / kSide},
      starts(counts.voxels() + 1) {
  const float half_diagonal = scene.spacing.norm() * (kVoxels - 1) / 2;
  std::vector<std::pair<int64_t, uint32_t>> found;
  for (uint32_t index = 0; index < scene.strokes.size(); ++index) {
    const Stroke& stroke = scene.strokes[index];
    const Vec from = stroke.from;
    const Vec to = stroke.to;
    const float reach = std::max(stroke.greatest_radius(), scene.least_labelled_radius) +
                        stroke.lining + stroke.softness + scene.edge +
                        (stroke.lining > 0 ? kCanalWall : 0);
    const Stroke envelope{from, to, reach, reach, 0};
    const auto xs = touched(from.x, to.x, reach, scene.spacing.x, counts.w);
    const auto ys = touched(from.y, to.y, reach, scene.spacing.y, counts.h);
    const auto zs = touched(from.z, to.z, reach, scene.spacing.z, counts.d);
    for (int64_t z = zs.first; z < zs.second; ++z) {
      for (int64_t y = ys.first; y < ys.second; ++y) {
        for (int64_t x = xs.first; x < xs.second; ++x) {
          const Vec centre = Vec{middle(x), middle(y), middle(z)} * scene.spacing;
          if (envelope.depth_at(centre) < -half_diagonal) continue;
          found.emplace_back(counts.offset(z, y, x), index);
          ++starts[counts.offset(z, y, x)];
        }
      }
    }
  }
  // A counting sort: each start begins as its brick's end, and is counted down.
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  strokes.resize(found.size());
  for (const auto& [brick, index] : found) strokes[--starts[brick]] = index;
}

}  // namespace dtunet::kernels
