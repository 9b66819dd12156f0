#include "vessel/lumen/survey.hpp"

#include <optional>

#include "vessel/lumen/series.hpp"

namespace dtunet::vessel::lumen {
namespace {

constexpr std::array kRingVoxels{0.0, 0.7, 1.4,  2.1,  2.9,  3.8,  4.9,  6.2,
                                 7.8, 9.8, 12.3, 15.5, 19.5, 24.5, 31.0, 39.0};
constexpr size_t kRings = kRingVoxels.size();
using Profile = std::array<double, kRings>;

/// Intensity by distance from the line. Bone and other vessels may fill over half of a ring.
Profile profile_of(const Section& section, const Scan& scan) {
  const double voxel = scan.voxel_mm();
  Profile profile{scan(section.origin)};
  for (size_t ring = 1; ring < kRings; ++ring) {
    PerRay values;
    for (int ray = 0; ray < kRays; ++ray)
      values[ray] = scan(section.place(ray, kRingVoxels[ring] * voxel));
    profile[ring] = quantile(values, 0.4);
  }
  return profile;
}

double noise_along(const std::vector<Profile>& profiles) {
  constexpr size_t kLag = 2;                   // neighbours share their noise
  constexpr double kMedianDifference = 0.954;  // of two values with a deviation of 1
  std::vector<double> differences;
  for (size_t i = kLag; i < profiles.size(); ++i)
    differences.push_back(std::abs(profiles[i][0] - profiles[i - kLag][0]));
  return differences.empty() ? 0 : median(differences) / kMedianDifference;
}

struct Fall {
  double voxels;  // to half its height
  double floor;
};

/// The first fall that stands out from the noise and levels off. A later one may be far deeper,
/// as that from the head to the air.
std::optional<Fall> first_fall(const Profile& profile, double noise) {
  const double deepest = profile[0] - std::ranges::min(profile);
  if (deepest <= 1.5 * noise) return {};
  const double least = std::clamp(5 * noise, 0.1 * deepest, 0.6 * deepest);
  const auto beyond = [&](size_t ring) {
    return std::min(profile[std::min(ring + 1, kRings - 1)],
                    profile[std::min(ring + 2, kRings - 1)]);
  };
  for (size_t ring = 1; ring < kRings; ++ring) {
    const double fallen = profile[0] - profile[ring];
    if (fallen < least || profile[ring] - beyond(ring) > 0.2 * fallen) continue;
    const double floor = std::min(profile[ring], beyond(ring));
    const double half = (profile[0] + floor) / 2;
    size_t below = 1;
    while (profile[below] > half) ++below;
    const double share = (profile[below - 1] - half) / (profile[below - 1] - profile[below]);
    return Fall{std::lerp(kRingVoxels[below - 1], kRingVoxels[below], share), floor};
  }
  return {};
}

/// Gives the sections that show no vessel, such as those in a bony canal, the median of the others.
void fill_gaps(std::vector<double>& values, const std::vector<bool>& known) {
  std::vector<double> others;
  for (size_t i = 0; i < values.size(); ++i)
    if (known[i]) others.push_back(values[i]);
  if (others.empty()) return;
  const double usual = median(others);
  for (size_t i = 0; i < values.size(); ++i)
    if (!known[i]) values[i] = usual;
}

/// Returns the median radius.
double guess_circles(Segment& segment, const Scan& scan, double most_noise) {
  std::vector<Section>& sections = segment.sections;
  std::vector<Profile> profiles(sections.size());
  std::ranges::transform(sections, profiles.begin(),
                         [&](const Section& section) { return profile_of(section, scan); });
  segment.noise = std::min(noise_along(profiles), most_noise);
  profiles = smoothed(profiles, 1.5);

  std::vector<double> radii;
  std::vector<double> floors;
  std::vector<bool> known;
  for (int64_t i = 0; i < std::ssize(sections); ++i) {
    const auto fall =
        scan.holds(sections[i].origin) ? first_fall(profiles[i], segment.noise) : std::nullopt;
    known.push_back(fall.has_value());
    radii.push_back((fall ? fall->voxels : kLeastRadius) * scan.voxel_mm());
    floors.push_back(fall ? fall->floor : profiles[i][0]);
  }
  fill_gaps(radii, known);
  fill_gaps(floors, known);
  radii = running_median(radii, 4);
  floors = running_median(floors, 8);
  for (size_t i = 0; i < sections.size(); ++i) {
    sections[i].radius = radii[i];
    sections[i].inside = profiles[i][0];
    sections[i].outside = floors[i];
  }
  return median(radii);
}

double intensity_inside(const Section& section, const Scan& scan) {
  const double plateau = std::max(0.0, 0.5 * section.radius - 1.5 * section.voxel);
  PerRay values;
  for (int ray = 0; ray < kRays; ++ray)
    values[ray] = scan(section.place(ray, ray % 2 == 0 ? plateau : plateau / 2));
  return quantile(values, 0.5);
}

double intensity_outside(const Section& section, const Scan& scan) {
  const double distance =
      section.radius + std::min(0.7 * section.radius + 2 * section.voxel, 6 * section.voxel);
  std::vector<double> dark;
  for (int ray = 0; ray < kRays; ++ray) {
    const double value = scan(section.place(ray, distance));
    if (value < section.outside + section.contrast() / 2) dark.push_back(value);
  }
  return dark.size() < kRays / 4 ? section.outside : median(dark);
}

}  // namespace

Segment survey(const Path& path, const Scan& scan, double most_noise) {
  constexpr double kSectionsPerRadius = 5;
  Segment segment = sections_along(path, scan.voxel_mm(), scan);
  if (const double step = guess_circles(segment, scan, most_noise) / kSectionsPerRadius;
      step > scan.voxel_mm()) {
    segment = sections_along(path, step, scan);
    guess_circles(segment, scan, most_noise);
  }
  return segment;
}

Surroundings surroundings_of(const std::vector<Segment>& segments, const Scan& scan) {
  std::vector<double> backgrounds;
  std::vector<double> contrasts;
  std::vector<double> noises;
  for (const Segment& segment : segments) {
    for (const Section& section : segment.sections) {
      if (!scan.holds(section.origin)) continue;
      backgrounds.push_back(section.outside);
      contrasts.push_back(section.contrast());
      noises.push_back(segment.noise);
    }
  }
  if (backgrounds.empty()) return {};
  const double noise = quantile(noises, 0.3);
  return {noise, median(backgrounds) - std::max(0.15 * median(contrasts), 2 * noise)};
}

void measure_intensities(Segment& segment, const Scan& scan) {
  std::vector<std::array<double, 1>> inside;
  std::vector<double> outside;
  for (const Section& section : segment.sections) {
    inside.push_back({intensity_inside(section, scan)});
    outside.push_back(intensity_outside(section, scan));
  }
  inside = smoothed(inside, segment.smoothing());
  outside = running_median(outside, 5);
  for (size_t i = 0; i < outside.size(); ++i) {
    segment.sections[i].inside = inside[i][0];
    segment.sections[i].outside = outside[i];
  }
}

}  // namespace dtunet::vessel::lumen
