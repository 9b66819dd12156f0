#pragma once

#include <optional>

#include "vessel/preprocess/brain_mask.hpp"
#include "vessel/preprocess/ct_survey.hpp"
#include "vessel/preprocess/intensity.hpp"
#include "vessel/preprocess/levels.hpp"
#include "vessel/preprocess/scalp.hpp"
#include "vessel/preprocess/working_grid.hpp"

namespace dtunet::vessel {

/// What limited the search for vessels.
enum class MaskKind { none, given, brain, no_skull, atlas };

const char* name_of(MaskKind kind);

/// How one model looks at one scan.
struct Framing {
  MaskKind mask;
  Tensor allowed;  // u8: the voxels that may be vessel; absent if all may
  /// For a model that follows vessels out of the cranial cavity, if there is one.
  std::optional<VesselSpace> space;
  std::optional<InnerHead> inner_head;  // likewise for MR, if it has a scalp
  std::optional<Levels> levels;         // if the model's intensities are relative
  IntensityRange range;
  Tensor signal;  // u8: what is allowed and brighter than the background
  WorkingGrid working;
  bool blanks_outside;

  /// The scan as the network sees it, on `device`.
  Tensor input(Tensor scan, Device device) const;
};

/// The preprocessing that training and inference share, for a scan on canonical axes. The models
/// of an ensemble share what it finds.
class Preprocessor {
 public:
  /// A given `mask` takes the place of the brain mask, and without `masks_brain` nothing does.
  explicit Preprocessor(const io::Grid& canonical, Tensor mask = {}, bool masks_brain = true)
      : grid_(canonical), given_mask_(std::move(mask)), masks_brain_(masks_brain) {}

  /// `scan` is f32, and the same at every call.
  Framing frame(const Tensor& scan, const models::Settings& settings);

 private:
  const CtSurvey& survey(const Tensor& scan);

  io::Grid grid_;
  Tensor given_mask_;
  bool masks_brain_;
  std::optional<BrainMask> brain_;
  std::optional<CtSurvey> survey_;
};

}  // namespace dtunet::vessel
