#include "vessel/preprocess/preprocessor.hpp"

#include "kernels/volume/crop.hpp"
#include "kernels/volume/maps.hpp"

namespace dtunet::vessel {

const char* name_of(MaskKind kind) {
  constexpr const char* kNames[] = {"none", "given", "brain", "no_skull", "atlas"};
  return kNames[static_cast<int>(kind)];
}

Tensor Framing::input(Tensor scan, Device device) const {
  scan = kernels::crop(scan, working.box()).to(device);
  scan = normalize(scan, range);
  if (blanks_outside)
    scan = kernels::masked(scan, kernels::crop(allowed, working.box()).to(device));
  return working.image_from(scan);
}

const CtSurvey& Preprocessor::survey(const Tensor& scan) {
  if (!survey_) survey_ = survey_ct(scan, grid_);
  return *survey_;
}

Framing Preprocessor::frame(const Tensor& scan, const models::Settings& settings) {
  MaskKind mask = given_mask_.defined() ? MaskKind::given : MaskKind::none;
  Tensor allowed = given_mask_;
  std::optional<VesselSpace> space;
  if (mask == MaskKind::none && masks_brain_ && settings.brain_mask) {
    if (settings.follows_vessels) {
      space = survey(scan).space;
      if (space) allowed = on_grid_of(scan, space->surroundings);
      mask = space ? MaskKind::brain : MaskKind::no_skull;
    } else {
      if (!brain_) brain_ = brain_mask(scan, grid_);
      allowed = brain_->mask;
      mask = brain_->found_skull ? MaskKind::brain : MaskKind::no_skull;
    }
  }

  const models::IntensityScaling& scaling = settings.intensity;
  std::optional<Levels> levels;
  if (scaling.kind == models::IntensityScaling::Kind::blood)
    levels = {kCtBrain, survey(scan).blood};
  if (scaling.kind == models::IntensityScaling::Kind::tissue) levels = tissue_levels(scan, grid_);
  std::optional<InnerHead> inner_head;
  if (levels && settings.follows_vessels && settings.modality == models::Modality::mr &&
      mask == MaskKind::none && masks_brain_)
    inner_head = find_inner_head(scan, grid_, *levels);
  const IntensityRange range =
      levels ? IntensityRange{levels->at(scaling.low), levels->at(scaling.high)}
             : intensity_range(scan, scaling);
  const Tensor signal = signal_of(scan, range, allowed);
  const kernels::Box needed = kernels::bounding_box(signal);
  // Padding is no context, or its amount would move the windows and so change the result.
  kernels::Box measured{0, 0, 0, kernels::Extent::of(scan)};
  if (levels)
    measured = mask == MaskKind::given ? kernels::bounding_box(kernels::threshold(scan, range.low))
                                       : needed;
  return {mask,
          allowed,
          space,
          inner_head,
          levels,
          range,
          signal,
          WorkingGrid(grid_, needed, measured, settings),
          settings.zero_outside_mask && allowed.defined()};
}

}  // namespace dtunet::vessel
