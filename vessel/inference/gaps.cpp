#include "vessel/inference/gaps.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>
#include <queue>
#include <unordered_map>
#include <utility>

#include "kernels/device/extent.hpp"
#include "kernels/topology/thinning.hpp"
#include "vessel/geometry/vectors.hpp"

namespace dtunet::vessel {
namespace {

using io::Point;
using Voxel = std::array<int64_t, 3>;  // x, y, z

constexpr double kReachMm = 10;
/// The most that a path may add up of -log(probability) over its millimetres.
constexpr double kMostCost = 9;
/// Two ends that face each other are better evidence than one that points at a wall.
constexpr double kMostCostBetweenEnds = 20;
constexpr int kHeadingVoxels = 6;

struct End {
  Voxel voxel;
  Point heading;
};

struct Path {
  double cost;
  std::vector<Voxel> voxels;
};

class Gaps {
 public:
  Gaps(const Tensor& lumen, const Tensor& probability, const Point& spacing, float least)
      : extent_(kernels::Extent::of(lumen)),
        lumen_(lumen.data<uint8_t>()),
        probability_(probability.data<float>()),
        spacing_(spacing),
        least_(least) {
    for (int axis = 0; axis < 3; ++axis)
      reach_[axis] = std::min<int64_t>(std::llround(kReachMm / spacing[axis]), 48);
  }

  /// The skeleton's free ends inside the volume, each with the direction in which it runs out.
  std::vector<End> ends_of(const Tensor& skeleton) const {
    const uint8_t* line = skeleton.data<uint8_t>();
    const auto next_to = [&](const Voxel& voxel) {
      std::vector<Voxel> found;
      for_neighbours(voxel, [&](const Voxel& next) {
        if (line[offset_of(next)] != 0) found.push_back(next);
      });
      return found;
    };
    std::vector<End> ends;
    for (int64_t offset = 0; offset < extent_.voxels(); ++offset) {
      const void* found = std::memchr(line + offset, 1, extent_.voxels() - offset);
      if (found == nullptr) break;
      offset = static_cast<const uint8_t*>(found) - line;
      const Voxel end{offset % extent_.w, offset / extent_.w % extent_.h,
                      offset / extent_.w / extent_.h};
      Voxel at = end;
      std::vector<Voxel> next = next_to(end);
      for (int step = 0; step < kHeadingVoxels && next.size() == 1; ++step) {
        const Voxel before = std::exchange(at, next[0]);
        next = next_to(at);
        std::erase(next, before);
      }
      if (at != end && !leaves_volume(end)) ends.push_back({end, unit(way(at, end))});
    }
    return ends;
  }

  /// Dijkstra's search, ahead of the end.
  std::optional<Path> path_from(const End& end, const std::vector<End>& all) const {
    const std::vector<bool> own = joined_to(end.voxel);
    struct Visit {
      double cost;
      Voxel from;
    };
    std::unordered_map<int64_t, Visit> visits{{offset_of(end.voxel), {0, end.voxel}}};
    using Entry = std::pair<double, Voxel>;
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> open;
    for (open.emplace(0, end.voxel); !open.empty();) {
      const Entry here = open.top();
      open.pop();
      if (here.first > visits.at(offset_of(here.second)).cost) continue;
      if (lumen_[offset_of(here.second)] != 0 && !own[near_index(end.voxel, here.second)]) {
        Path path{here.first, {}};
        for (Voxel at = here.second; at != end.voxel; at = visits.at(offset_of(at)).from)
          path.voxels.push_back(at);
        const auto faces_it = [&](const End& other) {
          return norm(way(other.voxel, here.second)) < 2.5 &&
                 dot(unit(way(other.voxel, end.voxel)), other.heading) > 0;
        };
        if (path.cost < kMostCost || std::ranges::any_of(all, faces_it)) return path;
        break;
      }
      for_neighbours(here.second, [&](const Voxel& next) {
        const float probability = probability_[offset_of(next)];
        if (probability <= least_ || near_index(end.voxel, next) < 0) return;
        const Point ahead = way(end.voxel, next);
        if (dot(ahead, end.heading) < 0.5 * norm(ahead) - 0.5) return;
        const double cost =
            here.first + norm(way(here.second, next)) * (0.05 - std::log(probability));
        Visit& visit =
            visits.try_emplace(offset_of(next), Visit{kMostCostBetweenEnds, next}).first->second;
        if (cost >= visit.cost) return;
        visit = {cost, here.second};
        open.emplace(cost, next);
      });
    }
    return std::nullopt;
  }

  /// With the neighbours that are nearly as likely, so that a wide vessel gets no false stenosis.
  void draw(const Path& path) const {
    for (const Voxel& voxel : path.voxels) {
      const float level = std::max(0.7F * probability_[offset_of(voxel)], least_);
      lumen_[offset_of(voxel)] = 1;
      for_neighbours(voxel, [&](const Voxel& next) {
        if (probability_[offset_of(next)] > level) lumen_[offset_of(next)] = 1;
      });
    }
  }

 private:
  int64_t offset_of(const Voxel& at) const { return extent_.offset(at[2], at[1], at[0]); }

  bool leaves_volume(const Voxel& end) const {
    constexpr int64_t kNear = 3;
    return !extent_.contains(end[2] - kNear, end[1] - kNear, end[0] - kNear) ||
           !extent_.contains(end[2] + kNear, end[1] + kNear, end[0] + kNear);
  }

  Point way(const Voxel& from, const Voxel& to) const {
    const auto along = [&](int axis) {
      return static_cast<double>(to[axis] - from[axis]) * spacing_[axis];
    };
    return {along(0), along(1), along(2)};
  }

  template <class Visit>
  void for_neighbours(const Voxel& at, Visit visit) const {
    for (int i = 0; i < 27; ++i) {
      const Voxel next{at[0] + i % 3 - 1, at[1] + i / 3 % 3 - 1, at[2] + i / 9 - 1};
      if (i != 13 && extent_.contains(next[2], next[1], next[0])) visit(next);
    }
  }

  /// A voxel's number in the box around `centre`; negative outside that.
  int64_t near_index(const Voxel& centre, const Voxel& at) const {
    int64_t index = 0;
    for (int axis = 0; axis < 3; ++axis) {
      if (std::abs(at[axis] - centre[axis]) > reach_[axis]) return -1;
      index = index * (2 * reach_[axis] + 1) + at[axis] - centre[axis] + reach_[axis];
    }
    return index;
  }

  /// By `near_index`, the lumen that is joined to `start` within that box.
  std::vector<bool> joined_to(const Voxel& start) const {
    std::vector<bool> joined(2 * near_index(start, start) + 1);
    joined[near_index(start, start)] = true;
    for (std::vector<Voxel> open{start}; !open.empty();) {
      const Voxel at = open.back();
      open.pop_back();
      for_neighbours(at, [&](const Voxel& next) {
        if (lumen_[offset_of(next)] == 0) return;
        const int64_t index = near_index(start, next);
        if (index < 0 || joined[index]) return;
        joined[index] = true;
        open.push_back(next);
      });
    }
    return joined;
  }

  kernels::Extent extent_;
  uint8_t* lumen_;
  const float* probability_;
  Point spacing_;
  float least_;
  Voxel reach_{};
};

}  // namespace

Tensor close_gaps(const Tensor& lumen, const Tensor& probability, const Point& spacing,
                  float least) {
  const Tensor skeleton = kernels::thin(lumen);
  const Tensor closed = lumen.device().is_cuda() ? lumen.to(Device::cpu()) : lumen.clone();
  const Tensor on_host = probability.to(Device::cpu());
  const Gaps gaps(closed, on_host, spacing, least);
  const std::vector<End> ends = gaps.ends_of(skeleton.to(Device::cpu()));

  std::vector<std::pair<double, size_t>> costs(ends.size());
#pragma omp parallel for schedule(dynamic)
  for (size_t i = 0; i < ends.size(); ++i) {
    const std::optional<Path> path = gaps.path_from(ends[i], ends);
    costs[i] = {path ? path->cost : INFINITY, i};
  }
  // Two ends may face each other, so the likeliest goes first and the rest look again.
  std::ranges::sort(costs);
  for (const auto& [cost, end] : costs) {
    if (std::isinf(cost)) break;
    if (const std::optional<Path> path = gaps.path_from(ends[end], ends)) gaps.draw(*path);
  }
  return closed.to(lumen.device());
}

}  // namespace dtunet::vessel
