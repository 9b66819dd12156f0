#include "train/validation.hpp"

#include "kernels/topology/components.hpp"
#include "kernels/volume/distance.hpp"
#include "kernels/volume/maps.hpp"
#include "vessel/inference/model_choice.hpp"

namespace dtunet::train {
namespace {

using kernels::count_foreground;
using kernels::logical_and;

constexpr float kOverlapVoxels = 2;

/// `hits` as a share of the voxels of both masks.
double share(int64_t hits, const Tensor& a, const Tensor& b) {
  if (hits == 0) return 0;
  return static_cast<double>(hits) / static_cast<double>(count_foreground(a) + count_foreground(b));
}

int64_t count_near(const Tensor& line, const Tensor& other) {
  return count_foreground(logical_and(line, kernels::dilate(other, kOverlapVoxels)));
}

}  // namespace

Score score(const Tensor& lumen, const Tensor& centerline, const CaseVolumes& truth) {
  const auto in_region = [&](const Tensor& mask) {
    return truth.region.defined() ? logical_and(mask, truth.region) : mask;
  };
  const Tensor vessels = in_region(lumen);
  const Tensor line = in_region(centerline);
  return {
      .dice = share(2 * count_foreground(logical_and(vessels, truth.lumen)), vessels, truth.lumen),
      .overlap = share(count_near(line, truth.centerline) + count_near(truth.centerline, line),
                       line, truth.centerline)};
}

CaseVolumes Validator::truth_of(const Case& files) {
  if (const auto known = kept_.find(files.name); known != kept_.end()) return known->second;
  if (!room_) room_ = Device::cpu().available_bytes() / 4;
  CaseVolumes truth = read_case(files);
  const int64_t bytes = truth.image.bytes() + 3 * truth.lumen.bytes();
  if (bytes <= *room_) {
    *room_ -= bytes;
    kept_.emplace(files.name, truth);
  }
  return truth;
}

Score Validator::operator()(vessel::Extractor& extractor, const Case& files,
                            const vessel::Progress& progress) {
  const CaseVolumes truth = truth_of(files);
  vessel::Stopwatch clock;
  // The region is not given as the mask: it would replace the brain mask that the network knows.
  const vessel::Extraction found = about(files.image.string(), [&] {
    return extractor(vessel::in_units_of(extractor.settings(), truth.image), truth.grid, {}, clock,
                     progress);
  });
  return score(found.lumen, found.centerline, truth);
}

}  // namespace dtunet::train
