#include "train/data/prepared_case.hpp"

#include <utility>

#include "kernels/topology/components.hpp"
#include "kernels/vessel/augment/boxes.hpp"
#include "kernels/volume/crop.hpp"
#include "kernels/volume/maps.hpp"
#include "train/data/case_files.hpp"
#include "vessel/geometry/orientation.hpp"
#include "vessel/inference/model_choice.hpp"
#include "vessel/preprocess/preprocessor.hpp"
#include "vessel/preprocess/workspace.hpp"

namespace dtunet::train {
namespace {

template <class Volumes, class Change>
void change_each(Volumes& volumes, Change change) {
  for (Tensor* volume : {&volumes.image, &volumes.lumen, &volumes.centerline, &volumes.region}) {
    if (volume->defined()) *volume = change(*volume);
  }
}

/// A vessel that the mask hides from the network cannot be learnt.
void hide_outside(const Tensor& mask, CaseVolumes& volumes) {
  volumes.lumen = kernels::logical_and(volumes.lumen, mask);
  volumes.centerline = kernels::logical_and(volumes.centerline, mask);
  volumes.region = volumes.region.defined() ? kernels::logical_and(volumes.region, mask) : mask;
}

/// A cube is a small part of a head, and no patch reaches far beyond it.
void drop_far_from_region(const std::array<int64_t, 3>& window, PreparedCase& prepared) {
  const kernels::Box region = kernels::bounding_box(prepared.region);
  if (region.extent.voxels() == 0) {
    fail(
        "its region lies outside the brain or the signal, or is too thin for the model's spacing; "
        "check the region and the recipe");
  }
  const kernels::Box kept = kernels::widened(region, {window[0], window[1], window[2]},
                                             kernels::Extent::of(prepared.image));
  change_each(prepared, [&](const Tensor& volume) { return kernels::crop(volume, kept); });
}

/// Turns the volumes to the canonical axes, and decides what `extract` would before its network.
vessel::Framing frame(CaseVolumes& volumes, const models::Settings& settings) {
  volumes.image = vessel::in_units_of(settings, volumes.image);
  const vessel::Orientation orientation(volumes.grid);
  change_each(volumes, [&](const Tensor& volume) { return orientation.to_canonical(volume); });
  volumes.grid = orientation.grid();
  vessel::Framing framing = vessel::Preprocessor(volumes.grid).frame(volumes.image, settings);
  vessel::workspace_for(framing.working.extent().voxels(), Device::cpu());
  return framing;
}

/// After resampling, in the network's order.
std::array<float, 3> spacing_of(const vessel::WorkingGrid& working, const io::Grid& canonical) {
  std::array<float, 3> spacing{};
  for (int axis = 0; axis < 3; ++axis) {
    spacing[axis] = static_cast<float>(canonical.spacing()[axis]) *
                    static_cast<float>(working.box().extent.shape()[2 - axis]) /
                    static_cast<float>(working.extent().shape()[2 - axis]);
  }
  return spacing;
}

double hidden_percent_of(const Tensor& lumen, const Tensor& allowed) {
  if (!allowed.defined()) return 0;
  const int64_t hidden = kernels::count_foreground(kernels::logical_and_not(lumen, allowed));
  return hidden > 0 ? 100.0 * hidden / kernels::count_foreground(lumen) : 0;
}

/// What is wrong with the cases so far.
struct Findings {
  /// `work` returns the case's hidden percent.
  template <class Work>
  void examine(const Case& files, Work work) {
    try {
      constexpr double kMostToDrop = 5;
      const double percent = work();
      const std::string hidden =
          fmt::format("{:.2g} % of its lumen lies outside the brain mask", std::min(percent, 99.0));
      if (percent > kMostToDrop && !may_drop_labels)
        fail("{}; --set brain_mask=false keeps it, and brain_mask=true drops it", hidden);
      if (percent > 0)
        warnings.push_back(
            fmt::format("{}: {}; --set brain_mask=false keeps it", files.name, hidden));
    } catch (const Error& error) {
      faults.push_back(fmt::format("{}: {}", files.name, error.what()));
    }
  }

  bool may_drop_labels;
  std::vector<std::string> faults{};
  std::vector<std::string> warnings{};
};

}  // namespace

PreparedCase prepare_case(CaseVolumes volumes, const models::Settings& settings) {
  const bool annotated_in_part = volumes.region.defined();
  const vessel::Framing framing = frame(volumes, settings);
  const double hidden_percent = hidden_percent_of(volumes.lumen, framing.allowed);
  const vessel::WorkingGrid& working = framing.working;
  const auto cropped = [&](const Tensor& volume) { return kernels::crop(volume, working.box()); };
  const Tensor image = framing.input(std::exchange(volumes.image, {}), Device::cpu());
  change_each(volumes, cropped);
  if (framing.blanks_outside) hide_outside(cropped(framing.allowed), volumes);

  // Blended with the zeros outside the region, a vessel would shrink at its edge.
  if (working.resamples() && annotated_in_part) {
    volumes.lumen = rounded_off(volumes.lumen, volumes.region);
  }
  PreparedCase prepared{image,
                        working.label_from(volumes.lumen),
                        working.centerline_from(volumes.centerline),
                        Tensor(),
                        annotated_in_part,
                        spacing_of(working, volumes.grid),
                        hidden_percent};
  prepared.lumen = kernels::logical_or(prepared.lumen, prepared.centerline);
  if (volumes.region.defined()) {
    prepared.region = kernels::logical_or(working.label_from(volumes.region), prepared.centerline);
    prepared.lumen = kernels::logical_and(prepared.lumen, prepared.region);
  }
  if (annotated_in_part) drop_far_from_region(settings.window, prepared);
  return prepared;
}

std::vector<std::string> prepare_cases(
    const Split& split, const models::Settings& settings,
    const std::function<void(const PreparedCase&, int64_t)>& take, bool may_drop_labels) {
  Findings findings{may_drop_labels || !settings.zero_outside_mask};
  for (int64_t number = 0; const Case& files : split.training) {
    PreparedCase prepared;
    findings.examine(files, [&] {
      prepared = prepare_case(read_case(files), settings);
      return prepared.hidden_percent;
    });
    if (findings.faults.empty()) take(prepared, number++);
  }
  for (const Case& files : split.validation) {
    findings.examine(files, [&] {
      std::vector<std::string> shown_when_opened;
      CaseVolumes volumes = read_case_files(files, shown_when_opened);
      const Tensor allowed = frame(volumes, settings).allowed;
      return hidden_percent_of(volumes.lumen, allowed);
    });
  }
  if (findings.faults.empty()) return findings.warnings;
  throw FaultyCases(
      fmt::format("{} case(s) cannot be preprocessed; mend or remove them", findings.faults.size()),
      findings.faults);
}

}  // namespace dtunet::train
