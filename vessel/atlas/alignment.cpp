#include "vessel/atlas/alignment.hpp"

#include "kernels/topology/components.hpp"
#include "kernels/vessel/registration/intensity.hpp"
#include "kernels/vessel/registration/matching.hpp"
#include "kernels/volume/distance.hpp"
#include "kernels/volume/maps.hpp"
#include "tensor/error.hpp"
#include "vessel/atlas/affine_fit.hpp"

namespace dtunet::vessel {
namespace {

using namespace kernels;

constexpr int kRounds = 50;
constexpr double kLeastSimilarity = 0.85;
constexpr double kMostDegrees = 60;

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> reason, Args&&... args) {
  fail("the atlas does not fit: {}, or do without the atlas",
       fmt::format(reason, std::forward<Args>(args)...));
}

constexpr std::string_view kNeeded = "give a CT of the head with its skull, in Hounsfield units";

Tensor contrast(const Tensor& intensities) { return local_contrast(intensities, 2.5F, 0.1F); }

Tensor known(const Tensor& intensities) { return threshold(intensities, -INFINITY); }

double correlation(const Tensor& a, const Tensor& b) {
  const std::vector<float> first = a.to_vector<float>();
  const std::vector<float> second = b.to_vector<float>();
  Correlation sums;
  for (size_t i = 0; i < first.size(); ++i) sums.add(first[i], second[i]);
  return sums.value();
}

/// The vault alone is nearly a ball, and fits at any tilt. It takes the skull base to fix it.
void expect_coverage(const Tensor& seen, const Tensor& cranium) {
  const auto share_below = [&](int64_t slice) {
    return 100.0 *
           static_cast<double>(count_foreground(logical_and(seen, cranium).slice(0, slice))) /
           static_cast<double>(count_foreground(cranium.slice(0, slice)));
  };
  const double whole = share_below(seen.size(0));
  const double base = share_below(seen.size(0) / 3);
  if (!(whole >= 55 && base >= 40)) {
    refuse("the scan holds {:.0f} % of the cranium and {:.0f} % of its base; give more of the head",
           whole, base);
  }
}

void expect_likeness(const AffineFit& fit, double similarity) {
  if (!(similarity >= kLeastSimilarity)) {
    refuse("its similarity to the scan is {:.2f}, under {}; {}", similarity, kLeastSimilarity,
           kNeeded);
  }
  if (!(fit.gain > 0.75 && fit.gain < 2))
    refuse("the scan has {:.2g} times its contrast; {}", fit.gain, kNeeded);
}

void expect_upright_head(const AffineFit& fit) {
  if (!(fit.least_scale > 0.6 && fit.most_scale < 1.3 && fit.most_scale < 1.4 * fit.least_scale)) {
    refuse("the head is {:.2f} to {:.2f} times its size; check the spacing in the scan's header",
           fit.least_scale, fit.most_scale);
  }
  // A header that flips one axis looks just like one that turns the head over, with its sides
  // swapped. So a head that is found like that cannot be trusted.
  if (fit.degrees > kMostDegrees) {
    refuse("the head is turned by {:.0f} degrees; correct the orientation in the scan's header",
           fit.degrees);
  }
}

}  // namespace

Warp Alignment::warp(const io::Affine& scan, const io::Affine& atlas) const {
  return {voxel_map(to_lattice * scan), field, voxel_map(atlas.inverse() * lattice_to_world)};
}

Alignment align(const Atlas& atlas, const Tensor& hu, const io::Grid& grid) {
  const IntensityVolume scan = IntensityVolume::of(hu, grid, 3).smoothed(kScanSigmaMm);
  const std::optional<AffineFit> fit = fit_affine(atlas, scan);
  if (!fit) refuse("nothing in the scan looks like a brain; {}", kNeeded);

  const io::Grid& lattice = atlas.head().grid;
  const Tensor seen = scan.on(lattice, fit->to_scan).intensities;
  const Tensor head = fit->head.intensities.to(hu.device());
  // Faces and necks differ too much to be matched.
  const Tensor cranium = logical_and(atlas.around_brain(kSkullMm).to(hu.device()), known(head));
  // Both are cut alike, and the voxels along a cut, smoothed from one side, do not steer.
  const Tensor shared = logical_and(known(seen), known(head));
  const Tensor moving = contrast(only_within(head, shared));
  const Tensor fixed =
      only_within(contrast(only_within(seen, shared)), logical_and(cranium, erode(shared, 1)));

  Alignment result{(fit->to_scan * lattice.to_world).inverse(), demons(fixed, moving, kRounds),
                   lattice.to_world};
  const Warp deformation(voxel_map({}), result.field, voxel_map({}));
  result.similarity = correlation(fixed, warped(moving, deformation, extent_of(lattice)));
  expect_likeness(*fit, result.similarity);
  expect_coverage(shared, cranium);
  expect_upright_head(*fit);
  return result;
}

}  // namespace dtunet::vessel
