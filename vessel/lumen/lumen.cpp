#include "vessel/lumen/lumen.hpp"

#include <fmt/core.h>

#include "kernels/runtime/expect.hpp"
#include "vessel/geometry/tubes.hpp"
#include "vessel/lumen/partial_volume.hpp"
#include "vessel/lumen/regression.hpp"
#include "vessel/lumen/surface.hpp"
#include "vessel/lumen/survey.hpp"

namespace dtunet::vessel {
namespace {

using namespace lumen;

/// The first round finds the vessel's centre, which the line may miss, and the others its wall.
Segment segment_along(const Path& path, const Scan& scan, double most_noise) {
  Segment segment = survey(path, scan, most_noise);
  std::vector<Border> borders(segment.sections.size());
  for (int round = 0; round < 3; ++round) {
    measure_intensities(segment, scan);
    std::ranges::transform(segment.sections, borders.begin(), [&](const Section& section) {
      return find_border(section, segment.noise, scan);
    });
    fit_circles(segment, borders);
    fit_bulges(segment, borders);
  }
  return segment;
}

/// In noise alone, half of the sections find some bright speck with a wall, but not on the line.
double share_seen(const std::vector<Segment>& segments, const Scan& scan) {
  constexpr double kLeastContrast = 3;  // times the noise
  double all = 0;
  double seen = 0;
  for (const Segment& segment : segments) {
    for (const Section& section : segment.sections) {
      all += scan.holds(section.origin);
      const double contrast = scan(section.origin) - section.outside;
      seen += section.shows_wall(0.3) && contrast > kLeastContrast * segment.noise;
    }
  }
  return all > 0 ? seen / all : 1;
}

}  // namespace

std::optional<std::string> GeneratedLumen::doubt() const {
  if (share_seen >= 0.5) return {};
  return fmt::format(
      "only {:.0f} % of the lines lie in a vessel that is brighter than its surroundings; check "
      "that they belong to the scan, and their coordinate system",
      100 * share_seen);
}

GeneratedLumen generate_lumen(const Tensor& scan, const io::Grid& grid,
                              const std::vector<io::Polyline>& lines) {
  const Tensor voxels = scan.to(Device::cpu());
  kernels::expect_tensor("scan", voxels, grid.shape(), DType::f32, Device::cpu());
  const Scan whole(voxels, grid);
  const std::vector<Path> paths = paths_near(whole, lines);
  std::vector<Segment> segments(paths.size());
#pragma omp parallel for schedule(dynamic)
  for (size_t i = 0; i < paths.size(); ++i) segments[i] = survey(paths[i], whole, HUGE_VAL);

  const Surroundings usual = surroundings_of(segments, whole);
  const Scan image = whole.clipped(usual.darkest);
#pragma omp parallel for schedule(dynamic)
  for (size_t i = 0; i < paths.size(); ++i)
    segments[i] = segment_along(paths[i], image, usual.noise);

  undo_partial_volume(segments, image);

  Tensor mask = draw_centerlines(lines, grid);
#pragma omp parallel for schedule(dynamic)
  for (const Segment& segment : segments) fill_segment(segment, image, mask);
  return {mask, share_seen(segments, image)};
}

}  // namespace dtunet::vessel
