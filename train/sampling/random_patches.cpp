#include "train/sampling/random_patches.hpp"

#include <algorithm>

#include "kernels/topology/components.hpp"
#include "kernels/volume/crop.hpp"
#include "train/sampling/patch_list.hpp"
#include "train/sampling/rng.hpp"

namespace dtunet::train {
namespace {

constexpr int64_t kMostSamples = 10'000;
constexpr int64_t kPatchesAVessel = 3;

std::vector<std::array<int64_t, 3>> sample_of(const Tensor& mask) {
  const kernels::Extent whole = kernels::Extent::of(mask);
  const std::span<uint8_t> values = mask.span<uint8_t>();
  const int64_t stride = kernels::count_foreground(mask) / kMostSamples + 1;
  std::vector<std::array<int64_t, 3>> sample;
  for (int64_t at = 0, seen = 0; at < std::ssize(values); ++at) {
    if (values[at] != 0 && seen++ % stride == 0) {
      sample.push_back({at / whole.w / whole.h, at / whole.w % whole.h, at % whole.w});
    }
  }
  return sample;
}

}  // namespace

bool RandomPatches::add(const PreparedCase& prepared, bool as_background) {
  const kernels::Extent whole = kernels::Extent::of(prepared.lumen);
  Site site{whole, {0, 0, 0, whole}, sample_of(prepared.lumen), {}};
  if (site.vessel.empty() && !prepared.annotated_in_part && !as_background) return false;
  if (prepared.region.defined()) {
    site.labelled = kernels::bounding_box(prepared.region);
    site.known = sample_of(prepared.region);
  }
  if (!site.vessel.empty()) with_vessel_.push_back(std::ssize(sites_));
  sites_.push_back(std::move(site));
  return true;
}

Placement RandomPatches::place(int64_t number, uint64_t key) const {
  Rng rng(key);
  const bool on_vessel = number % kPatchesAVessel == 0 && !with_vessel_.empty();
  const int64_t chosen = on_vessel ? with_vessel_[rng.below(with_vessel_.size())]
                                   : static_cast<int64_t>(rng.below(sites_.size()));
  const Site& site = sites_[chosen];
  const std::vector<Voxel>& anchors = on_vessel ? site.vessel : site.known;
  const Voxel* anchor = anchors.empty() ? nullptr : &anchors[rng.below(anchors.size())];

  const Voxel begin{site.labelled.z, site.labelled.y, site.labelled.x};
  Voxel start{};
  kernels::Position pivot{};
  for (int axis = 0; axis < 3; ++axis) {
    const int64_t patch = patch_.shape()[axis];
    const int64_t size = site.whole.shape()[axis];
    const auto [first, last] =
        range_of_starts(begin[axis], site.labelled.extent.shape()[axis], size, patch);
    start[axis] = anchor != nullptr ? std::clamp((*anchor)[axis] - patch / 2, first, last)
                                    : first + static_cast<int64_t>(rng.below(last - first + 1));
    const int64_t middle = start[axis] + std::min(patch, size) / 2;
    pivot[axis] = static_cast<float>(anchor != nullptr ? (*anchor)[axis] : middle);
  }
  return {chosen, {start[0], start[1], start[2], patch_}, pivot};
}

}  // namespace dtunet::train
