#include "vessel/model_choice.hpp"

#include <algorithm>

#include "tensor/error.hpp"

namespace dtunet::vessel {
namespace {

bool expects_hounsfield(const models::IntensityScaling& scaling) {
  return scaling.kind == models::IntensityScaling::Kind::fixed && scaling.high < 1024;
}

}  // namespace

ModelChoice::ModelChoice(const Tensor& scan, const models::Settings* asked)
    : guess_(guess_modality(scan)) {
  if (!guess_.modality && (asked == nullptr || expects_hounsfield(asked->intensity)) &&
      looks_like_offset_ct(scan)) {
    fail("it looks like CT stored with an offset; subtract 1024 to get Hounsfield units");
  }
  if (asked != nullptr) return;
  if (!guess_.modality && !guess_.vessels_alone)
    fail("cannot tell CT from MR because {}; give --model ct or --model mr", guess_.reason);
  // With no bone left to reject, the model that needs no units serves CT too.
  builtin_ = name_of(guess_.modality.value_or(models::Modality::mr));
}

std::vector<std::string> ModelChoice::warnings(const models::Settings& chosen,
                                               const io::Grid& grid) const {
  std::vector<std::string> found;
  if (guess_.modality && guess_.modality != chosen.modality) {
    found.push_back(fmt::format("the model is for {}, but the scan looks like {} because {}",
                                name_of(chosen.modality), name_of(*guess_.modality),
                                guess_.reason));
  }
  if (guess_.lost_units && expects_hounsfield(chosen.intensity))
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
