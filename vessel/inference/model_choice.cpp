#include "vessel/inference/model_choice.hpp"

#include <algorithm>

#include "kernels/nn/elementwise.hpp"
#include "tensor/error.hpp"

namespace dtunet::vessel {
namespace {

bool expects_hounsfield(const models::Settings& settings) {
  using Kind = models::IntensityScaling::Kind;
  if (settings.modality != models::Modality::ct) return false;
  const models::IntensityScaling& scaling = settings.intensity;
  if (scaling.kind == Kind::fixed) return scaling.high < 1024;  // else it learnt with the offset
  return settings.brain_mask ||
         (scaling.kind != Kind::percentiles && scaling.kind != Kind::z_score);
}

}  // namespace

ModelChoice::ModelChoice(const Tensor& scan, const models::Settings* asked,
                         io::StatedModality stated)
    : guess_(guess_modality(scan, stated)), stated_(stated) {
  if (asked != nullptr) return;
  if (stated == io::StatedModality::other)
    fail("{}; give a CTA or an MRA, or name a model for it with --model", guess_.reason);
  if (guess_.lost_units) {
    fail("CT must be in Hounsfield units, but {}; export it again with its original values{}",
         guess_.reason, stated == io::StatedModality::ct ? "" : ", or if it is MR give --model mr");
  }
  if (!guess_.modality && !guess_.vessels_alone)
    fail("cannot tell CT from MR because {}; give --model ct or --model mr", guess_.reason);
  // With no bone left to reject, the model that needs no units serves CT too.
  builtin_ = name_of(guess_.modality.value_or(models::Modality::mr));
}

Tensor ModelChoice::in_units_of(const models::Settings& chosen, const Tensor& scan) const {
  return guess_.offset != 0 && expects_hounsfield(chosen) ? kernels::affine(scan, 1, -guess_.offset)
                                                          : scan;
}

Tensor in_units_of(const models::Settings& model, const Tensor& scan) {
  return expects_hounsfield(model) ? ModelChoice(scan, &model).in_units_of(model, scan) : scan;
}

std::vector<std::string> ModelChoice::warnings(const models::Settings& chosen,
                                               const io::Grid& grid) const {
  std::vector<std::string> found;
  if (guess_.modality && guess_.modality != chosen.modality) {
    found.push_back(fmt::format("the model is for {}, but the scan looks like {} because {}",
                                name_of(chosen.modality), name_of(*guess_.modality),
                                guess_.reason));
  }
  if (stated_ == io::StatedModality::other) found.push_back(guess_.reason);
  if (guess_.lost_units && expects_hounsfield(chosen))
    found.push_back("the model needs Hounsfield units, but " + guess_.reason);
  if (guess_.vessels_alone && chosen.modality == models::Modality::ct) {
    found.emplace_back(
        "it shows vessels alone, where a CT model can take wide ones for bone; the model mr does "
        "not");
  }
  const double coarsest = std::ranges::max(grid.spacing());
  if (chosen.spacing_mm && coarsest > 3 * std::ranges::max(*chosen.spacing_mm)) {
    found.push_back(fmt::format(
        "voxels of {:.1f} mm hide small vessels, and blur bone into what looks like them",
        coarsest));
  }
  return found;
}

}  // namespace dtunet::vessel
