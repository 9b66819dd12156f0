#include "vessel/lumen/partial_volume.hpp"

#include <optional>

#include "vessel/lumen/series.hpp"

namespace dtunet::vessel::lumen {
namespace {

/// How a disc of brightness 1 looks under a Gaussian blur. Lengths are in the blur's deviation.
struct Disc {
  double radius;
  double peak;
  double width;      // the radius at half the peak
  double sharpness;  // the slope there, in peaks a width
};

Disc blurred_disc(double radius) {
  constexpr double kStep = 0.01;
  const auto slope = [=](double at) {
    return radius * std::exp(-(radius * radius + at * at) / 2) * std::cyl_bessel_i(1, radius * at);
  };
  const double peak = 1 - std::exp(-radius * radius / 2);
  double width = std::max(0.0, radius - 4);
  double left = peak / 2;
  for (; left > 0; width += kStep) left -= kStep * slope(width + kStep / 2);
  width += left / slope(width);
  return {radius, peak, width, slope(width) * width / peak};
}

/// By rising radius. Blur hardly changes a wider one.
const std::vector<Disc>& discs() {
  static const std::vector<Disc> all = [] {
    constexpr int kDiscs = 150;
    std::vector<Disc> table;
    table.reserve(kDiscs);
    for (int step = 0; step < kDiscs; ++step)
      table.push_back(blurred_disc(0.3 * std::pow(1.025, step)));
    return table;
  }();
  return all;
}

/// The first with at least this value, or else the last.
const Disc& disc_with(double Disc::* field, double value) {
  return *std::ranges::lower_bound(discs().begin(), discs().end() - 1, value, {}, field);
}

double sharpness_of(const Section& section, const Scan& scan) {
  const double step = 0.25 * section.voxel;
  double fall = 0;
  for (int ray = 0; ray < kRays; ++ray) {
    const double wall = section.radius + section.bulge[ray];
    fall += section.trust[ray] *
            (scan(section.place(ray, wall - step)) - scan(section.place(ray, wall + step)));
  }
  const double slope = fall / (kRays * section.mean_trust()) / (2 * step);
  return slope * section.radius / section.contrast();
}

/// Across thick slices the blur is far from round, and no disc describes it.
bool has_round_blur(const Section& section, const Scan& scan) {
  constexpr double kMostAspect = 2.2;
  PerRay widths;
  for (int ray = 0; ray < kRays; ++ray)
    widths[ray] = scan.voxel_mm(section.place(ray_in_plane(ray)) - section.origin);
  return std::ranges::max(widths) <= kMostAspect * std::ranges::min(widths);
}

struct Imaging {
  double blur_voxels;
  double contrast;  // of a vessel too wide to be dimmed
};

std::optional<Imaging> imaging_of(const std::vector<Segment>& segments, const Scan& scan) {
  // All thinner discs have the same shape, and could be any of them.
  constexpr double kThinnestTold = 1.2;
  // The glow of a neighbour would pass for blur.
  constexpr double kAllRound = 0.8;
  std::vector<const Section*> clear;
  for (const Segment& segment : segments) {
    for (const Section& section : segment.sections)
      if (section.shows_wall(kAllRound) && has_round_blur(section, scan)) clear.push_back(&section);
  }
  if (clear.empty()) return {};
  // By width alone, noise would put faint sections first.
  std::ranges::stable_sort(clear, std::greater(), [](const Section* section) {
    return section->contrast() * section->radius / section->voxel;
  });
  clear.resize(clear.size() / 4 + 1);
  std::vector<double> blurs;
  for (const Section* section : clear) {
    const double radius = disc_with(&Disc::sharpness, sharpness_of(*section, scan)).radius;
    const Disc& disc = disc_with(&Disc::radius, std::max(radius, kThinnestTold));
    blurs.push_back(section->radius / section->voxel / disc.width);
  }
  const double blur = median(blurs);
  std::vector<double> contrasts;
  for (const Section* section : clear) {
    const Disc& disc = disc_with(&Disc::width, section->radius / section->voxel / blur);
    contrasts.push_back(section->contrast() / disc.peak);
  }
  return Imaging{blur, median(contrasts)};
}

void correct(Section& section, const Imaging& imaging) {
  // How far a width and the logarithm of a contrast may be off. Contrast fades along real vessels.
  constexpr double kWidthError = 0.07;
  constexpr double kContrastError = 0.45;
  const double blur = imaging.blur_voxels * section.voxel;
  const double width = section.radius / blur;
  if (width >= discs().back().width || section.contrast() <= 0) return;
  const double peak = section.contrast() / imaging.contrast;
  const Disc* best = nullptr;
  double least = INFINITY;
  for (const Disc& disc : discs()) {
    const double too_wide = (disc.width - width) / kWidthError;
    if (too_wide * too_wide >= least) continue;
    const double too_bright = std::log(disc.peak / peak) / kContrastError;
    if (const double misfit = too_wide * too_wide + too_bright * too_bright; misfit < least) {
      least = misfit;
      best = &disc;
    }
  }
  if (best == nullptr) return;
  const double radius = width > 3 ? width * best->radius / best->width : best->radius;
  section.radius = std::max(radius * blur, kLeastRadius * section.voxel);
  // The outline of a thin vessel is that of the blur.
  for (double& bulge : section.bulge) bulge *= std::clamp(radius - 1, 0.0, 1.0);
}

}  // namespace

void undo_partial_volume(std::vector<Segment>& segments, const Scan& scan) {
  const std::optional<Imaging> imaging = imaging_of(segments, scan);
  if (!imaging) return;
#pragma omp parallel for schedule(dynamic)
  for (Segment& segment : segments) {
    for (Section& section : segment.sections)
      if (has_round_blur(section, scan)) correct(section, *imaging);
  }
}

}  // namespace dtunet::vessel::lumen
