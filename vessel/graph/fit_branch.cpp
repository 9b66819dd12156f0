#include "vessel/graph/fit_branch.hpp"

#include <algorithm>

#include "vessel/geometry/paths.hpp"
#include "vessel/graph/caps.hpp"

namespace dtunet::vessel::tracing {
namespace {

constexpr double kMostTrimmed = 0.4;  // of a path's length, at each end
constexpr double kSigmaVoxels = 1.5;
constexpr double kSigmaRadii = 0.6;
constexpr double kTurn = 0.1;  // in radians; the golden share of the angle between two rays

/// Works on the start of a path. The other end's turn comes when the path is reversed.
class Fitter {
 public:
  Fitter(Branch& branch, const Probe& probe)
      : branch_(branch), path_(branch.path.points), probe_(probe), voxel_(probe.voxel_mm()) {
    path_ = without_steps(path_, voxel_);
    radius_ = probe.mean_ball_radius(path_);
    path_ = smoothed(path_, sigma());
  }

  /// Drops the stretch whose sections take in the junction's other branches.
  void leave_junction(const Node& junction, double most_mm) {
    const auto is_merged = [&](const Section& section) {
      return section.widest_mm > 1.15 * section.narrowest_mm + 1.5 * voxel_;
    };
    const double farthest = std::min(2.5 * junction.radius_mm, most_mm);
    const double ball = std::min(junction.radius_mm, most_mm);
    path_ = tail_from(path_, first_without(is_merged, ball, farthest).value_or(farthest));
  }

  /// Drops so many radii and voxels, and then the stretch whose sections the border clips.
  void leave_end(double radii, double voxels, double most_mm) {
    const double radius = radius_near_start();
    const double least = std::min(radii * radius + voxels * voxel_, most_mm);
    const double farthest = std::min(8 * radius + 4 * voxel_, most_mm);
    const auto is_clipped = [](const Section& section) { return section.clipped; };
    path_ = tail_from(path_, first_without(is_clipped, least, farthest).value_or(least));
  }

  /// Moves each point to the centroid of its section, and keeps the sections' radii.
  void centre(bool is_ring) {
    path_ = resampled({path_}, voxel_).points;
    Points centred = path_;
    std::vector<double>& radii = branch_.path.radii_mm;
    radii.clear();
    for (size_t i = 0; i < path_.size(); ++i) {
      // Along an axis of the grid every section is alike, so each gets other rays.
      const Section section = probe_.section(path_[i], tangent_at(path_, i), kTurn * i);
      centred[i] = path_[i] + section.shift;
      radii.push_back(section.radius_mm);
      branch_.cut_by_border |= section.clipped;
    }
    if (is_ring) centred.back() = centred.front();
    path_ = smoothed(centred, sigma());
    even_out(radii);
  }

  void extend_to_end() {
    std::vector<double>& radii = branch_.path.radii_mm;
    const double radius = radii.front();
    const double span = std::max(7 * voxel_, radius);
    Point outwards = -1.0 * direction_between(path_, 0, span);
    // A chord has the direction of its middle. The next one tells how the vessel bends.
    if (length_of(path_) > 2 * span)
      outwards = unit(outwards + 0.5 * (outwards + direction_between(path_, span, 2 * span)));
    const Reach reach = reach_of_axis(probe_, path_.front(), outwards, radius);
    path_.insert(path_.begin(), path_.front() + reach.mm * outwards);
    radii.insert(radii.begin(), radius);
    branch_.cut_by_border |= reach.at_border;
  }

 private:
  double sigma() const { return std::max(kSigmaVoxels * voxel_, kSigmaRadii * radius_); }

  /// At a tip the lumen is narrow, so it looks inwards until it has come as far as it is wide.
  double radius_near_start() const {
    double radius = 0;
    for (double mm = 0; mm <= 2 * radius + 2 * voxel_; mm += std::max(voxel_, radius / 2))
      radius = std::max(radius, probe_.ball_radius(point_at(path_, mm)));
    return radius;
  }

  std::optional<double> first_without(auto has_fault, double from_mm, double to_mm) const {
    const double half = std::max(2 * voxel_, radius_ / 2);
    for (int step = 0; from_mm + step * voxel_ <= to_mm; ++step) {
      const double mm = from_mm + step * voxel_;
      const Point tangent = direction_between(path_, std::max(0.0, mm - half), mm + half);
      if (!has_fault(probe_.section(point_at(path_, mm), tangent))) return mm;
    }
    return {};
  }

  /// Averages areas over the voxels' steps. A point outside the lumen, as on a bridge, has none and
  /// takes the last one before it.
  void even_out(std::vector<double>& radii) const {
    constexpr std::array<double, 4> kWeights{6, 5, 3, 1};
    const std::vector<double> raw = radii;
    const auto first = std::ranges::find_if(raw, [](double radius) { return radius > 0; });
    double radius = first == raw.end() ? 0 : *first;
    for (int64_t i = 0; i < std::ssize(raw); ++i) {
      double area = 0;
      double weight = 0;
      for (int64_t j = std::max(i - 3, int64_t{0}); j <= i + 3 && j < std::ssize(raw); ++j) {
        area += kWeights[std::abs(j - i)] * raw[j] * raw[j];
        weight += raw[j] > 0 ? kWeights[std::abs(j - i)] : 0;
      }
      if (weight > 0) radius = std::sqrt(area / weight);
      radii[i] = std::max(radius, voxel_ / 2);
    }
  }

  Branch& branch_;
  Points& path_;
  const Probe& probe_;
  double voxel_;
  double radius_ = 0;  // a first guess, for the scale of smoothing
};

}  // namespace

void fit_branch(Branch& branch, const Node& from, const Node& to, const Probe& probe) {
  Fitter fitter(branch, probe);
  const auto at_both_ends = [&](auto step) {
    const double most_mm = kMostTrimmed * length_of(branch.path.points);
    for (const Node* node : {&from, &to}) {
      step(*node, most_mm);
      reverse(branch.path);
    }
  };
  const auto extend = [&](const Node& node, double /*most_mm*/) {
    if (node.degree == 1) fitter.extend_to_end();
  };
  const bool is_ring = from.degree == 2;

  // A skeleton's last radius or so goes astray. It is replaced by a straight guess, and all but
  // the tip of that guess is centred in turn.
  at_both_ends([&](const Node& node, double most_mm) {
    if (node.degree == 1) fitter.leave_end(1.5, 1, most_mm);
    if (node.degree > 2) fitter.leave_junction(node, most_mm);
  });
  fitter.centre(is_ring);
  fitter.centre(is_ring);
  for (int round = 0; round < 2; ++round) {
    at_both_ends(extend);
    at_both_ends([&](const Node& node, double most_mm) {
      if (node.degree == 1) fitter.leave_end(0.15, 0.7, most_mm);
    });
    fitter.centre(is_ring);
  }
  at_both_ends(extend);
}

}  // namespace dtunet::vessel::tracing
