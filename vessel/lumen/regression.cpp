#include "vessel/lumen/regression.hpp"

#include "vessel/lumen/series.hpp"

namespace dtunet::vessel::lumen {
namespace {

/// Tukey's biweight. What touches a vessel moves its border outwards only, so a point that far
/// inside the wall counts for more than one outside.
double robust_weight(double residual, double limit) {
  const double share = residual / (residual > 0 ? limit : 2 * limit);
  return std::abs(share) < 1 ? (1 - share * share) * (1 - share * share) : 0;
}

double off_circle(const Section& section, const Point& place) {
  return norm(place - section.centre) - section.radius;
}

double outlier_limit(const Section& section, double share_of_radius) {
  return share_of_radius * (section.radius + section.voxel);
}

/// Weighted sums for the least squares of `x cx + y cy + radius = h`, where (x, y) is a border
/// point's direction from the present centre and h its reach in that direction.
enum Sum : size_t { kOne, kX, kY, kXX, kXY, kYY, kH, kXH, kYH, kSums };
using Sums = std::array<double, kSums>;

Sums sums_of(const Section& section, const Border& border, double limit) {
  Sums sums{};
  const auto add = [&](const Point& place, double weight) {
    if (weight == 0 || norm(place - section.centre) == 0) return;
    const auto [x, y, z] = unit(place - section.centre);
    const double h = x * place[0] + y * place[1];
    const Sums terms{1, x, y, x * x, x * y, y * y, h, x * h, y * h};
    for (size_t i = 0; i < kSums; ++i) sums[i] += weight * terms[i];
  };
  for (const auto& [place, clarity, obstacle] : border) {
    add(place, clarity * robust_weight(off_circle(section, place), outlier_limit(section, limit)));
    if (obstacle && off_circle(section, *obstacle) < 0) add(*obstacle, 1);
  }
  return sums;
}

void solve_circle(Sums sums, Section& section) {
  // Without a border the radius stays, and with half of one the centre leans on the line.
  constexpr double kInertia = 1e-3;
  constexpr double kPullOfLine = 0.02;
  sums[kOne] += kInertia;
  sums[kH] += kInertia * section.radius;
  const auto centred = [&](Sum both, Sum a, Sum b) {
    return sums[both] - sums[a] * sums[b] / sums[kOne];
  };
  const double xx = centred(kXX, kX, kX) + kPullOfLine * sums[kOne];
  const double yy = centred(kYY, kY, kY) + kPullOfLine * sums[kOne];
  const double xy = centred(kXY, kX, kY);
  const double xh = centred(kXH, kX, kH);
  const double yh = centred(kYH, kY, kH);
  Point centre = 1 / (xx * yy - xy * xy) * Point{yy * xh - xy * yh, xx * yh - xy * xh, 0};
  // The line is in the vessel, so a circle that leaves it behind has found another.
  const double farthest = 0.8 * section.radius;
  if (norm(centre) > farthest) centre = farthest * unit(centre);
  section.centre = centre;
  section.radius = std::max((sums[kH] - centre[0] * sums[kX] - centre[1] * sums[kY]) / sums[kOne],
                            kLeastRadius * section.voxel);
}

/// The weights of all rays, followed by their weighted bulges.
using BulgeSums = std::array<double, 2 * kRays>;

/// How far from the wall each section's outliers begin. A round vessel that something touches fits
/// its circle on most rays, and a flat or angular one on few, so the limit grows with the misfit.
std::vector<double> bulge_limits(const Segment& segment, const std::vector<Border>& borders) {
  constexpr double kMisfitsToLimit = 8;
  std::vector<double> limits;
  for (size_t i = 0; i < borders.size(); ++i) {
    const Section& section = segment.sections[i];
    std::vector<double> misfits{0};
    for (const auto& [place, clarity, obstacle] : borders[i])
      if (clarity > 0.5) misfits.push_back(std::abs(off_circle(section, place)));
    const double beyond_noise = median(misfits) - 0.1 * section.voxel;
    limits.push_back(std::max(kMisfitsToLimit * beyond_noise, outlier_limit(section, 0.3)));
  }
  return running_median(limits, 3);
}

BulgeSums bulge_sums(const Section& section, const Border& border, double limit) {
  BulgeSums sums{};
  for (const auto& [place, clarity, obstacle] : border) {
    const Point offset = place - section.centre;
    const double at = std::atan2(offset[1], offset[0]) / kRayAngle + kRays;
    const int nearest = static_cast<int>(std::lround(at));
    const double bulge = off_circle(section, place);
    const double weight = clarity * robust_weight(bulge - section.bulge[nearest % kRays], limit);
    for (int ray = nearest - 1; ray <= nearest + 1; ++ray) {
      const double share = weight * (1.5 - std::abs(ray - at)) / 2.5;
      sums[ray % kRays] += share;
      sums[kRays + ray % kRays] += share * bulge;
    }
  }
  return sums;
}

}  // namespace

void fit_circles(Segment& segment, const std::vector<Border>& borders) {
  // A faint, wide kernel beside the narrow one carries the circle across stretches with no border.
  constexpr double kWide = 5;
  constexpr double kShareOfWide = 0.02;
  std::vector<Section>& sections = segment.sections;
  const double sigma = segment.smoothing();
  std::vector<Sums> sums(sections.size());
  for (const double limit : {0.7, 0.55, 0.45, 0.35, 0.3, 0.3}) {
    for (size_t i = 0; i < sums.size(); ++i) sums[i] = sums_of(sections[i], borders[i], limit);
    std::vector<Sums> near = smoothed(sums, sigma);
    const std::vector<Sums> far = smoothed(sums, kWide * sigma);
    for (size_t i = 0; i < sums.size(); ++i) {
      for (size_t sum = 0; sum < kSums; ++sum) near[i][sum] += kShareOfWide * far[i][sum];
      solve_circle(near[i], sections[i]);
    }
  }
}

void fit_bulges(Segment& segment, const std::vector<Border>& borders) {
  constexpr double kFullTrust = 0.35;
  std::vector<Section>& sections = segment.sections;
  std::vector<BulgeSums> sums(sections.size());
  const std::vector<double> limits = bulge_limits(segment, borders);
  for (Section& section : sections) section.bulge = {};
  for (int pass = 0; pass < 4; ++pass) {
    for (size_t i = 0; i < sums.size(); ++i)
      sums[i] = bulge_sums(sections[i], borders[i], limits[i]);
    sums = smoothed(sums, segment.smoothing());
    for (size_t i = 0; i < sums.size(); ++i) {
      for (int ray = 0; ray < kRays; ++ray) {
        const double trust = sums[i][ray];
        sections[i].trust[ray] = trust;
        sections[i].bulge[ray] = sums[i][kRays + ray] / std::max(trust, kFullTrust);
      }
    }
  }
}

}  // namespace dtunet::vessel::lumen
