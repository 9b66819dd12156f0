#include "vessel/lumen/surface.hpp"

#include <atomic>

namespace dtunet::vessel::lumen {
namespace {

/// Sets the voxels within `reach` of `middle` at whose centres `is_inside` holds.
template <class Inside>
void fill_ball(const Point& middle, double reach, const Scan& scan, const Tensor& mask,
               Inside is_inside) {
  const std::array<int64_t, 3>& size = scan.grid().size;
  const Point low = scan.index_of(middle) - scan.reach_of(reach);
  const Point high = scan.index_of(middle) + scan.reach_of(reach);
  std::array<int64_t, 3> first{};
  std::array<int64_t, 3> last{};
  for (int axis = 0; axis < 3; ++axis) {
    first[axis] = std::max<int64_t>(0, std::llround(std::ceil(low[axis])));
    last[axis] = std::min<int64_t>(size[axis] - 1, std::llround(std::floor(high[axis])));
  }
  auto* voxels = mask.data<uint8_t>();
  for (int64_t k = first[2]; k <= last[2]; ++k) {
    for (int64_t j = first[1]; j <= last[1]; ++j) {
      for (int64_t i = first[0]; i <= last[0]; ++i) {
        const Point place =
            scan.place_of({static_cast<double>(i), static_cast<double>(j), static_cast<double>(k)});
        if (dot(place - middle, place - middle) > reach * reach || !is_inside(place)) continue;
        std::atomic_ref(voxels[(k * size[1] + j) * size[0] + i])
            .store(1, std::memory_order_relaxed);
      }
    }
  }
}

/// The distance of the wall from the centre, in the direction of `offset`.
double wall_towards(const Section& section, const Point& offset) {
  const double at = std::atan2(dot(offset, section.v), dot(offset, section.u)) / kRayAngle + kRays;
  const auto ray = static_cast<int>(at);
  return section.radius +
         std::lerp(section.bulge[ray % kRays], section.bulge[(ray + 1) % kRays], at - ray);
}

/// The implicit function between two planes is the distance from the axis less that of the wall.
/// Where the wall was only inferred it may enclose plain background, which is left out.
void fill_between(const Section& a, const Section& b, double noise, const Scan& scan,
                  const Tensor& mask) {
  const double dark =
      std::min(a.outside + 0.4 * a.contrast(), b.outside + 0.4 * b.contrast()) - 2 * noise;
  const Point from = a.place(a.centre);
  const Point to = b.place(b.centre);
  const double reach = std::max(a.farthest_wall(), b.farthest_wall()) + norm(to - from) / 2;
  fill_ball(mix(from, to, 0.5), reach, scan, mask, [&](const Point& place) {
    const double past_a = dot(place - from, a.along);
    const double past_b = dot(place - to, b.along);
    if (past_a * past_b > 0 || past_a == past_b) return false;
    const double share = past_a / (past_a - past_b);
    const Point offset = place - mix(from, to, share);
    return norm(offset) <= std::lerp(wall_towards(a, offset), wall_towards(b, offset), share) &&
           scan(place) > dark;
  });
}

/// A vessel may end flat where its line does, so a cap holds only what is bright.
void fill_cap(const Section& end, double outwards, const Scan& scan, const Tensor& mask) {
  const Point centre = end.place(end.centre);
  fill_ball(centre, end.farthest_wall(), scan, mask, [&](const Point& place) {
    const Point offset = place - centre;
    return outwards * dot(offset, end.along) >= 0 && norm(offset) <= wall_towards(end, offset) &&
           scan(place) > end.outside + 0.45 * end.contrast();
  });
}

}  // namespace

void fill_segment(const Segment& segment, const Scan& scan, const Tensor& mask) {
  const std::vector<Section>& sections = segment.sections;
  for (size_t i = 1; i < sections.size(); ++i)
    fill_between(sections[i - 1], sections[i], segment.noise, scan, mask);
  fill_cap(sections.front(), -1, scan, mask);
  fill_cap(sections.back(), 1, scan, mask);
}

}  // namespace dtunet::vessel::lumen
