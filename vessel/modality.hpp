#pragma once

#include <optional>
#include <string>

#include "models/modality.hpp"
#include "tensor/tensor.hpp"

namespace dtunet::vessel {

struct ModalityGuess {
  /// Nothing where the intensities fit both kinds, or neither model.
  std::optional<models::Modality> modality;
  /// A clause for the user that can follow "because".
  std::string reason;
  /// All else has been blanked. The modality is then unknown, and hardly matters.
  bool vessels_alone = false;
  /// The modality is unknown, but the intensities are not Hounsfield units.
  bool lost_units = false;
};

/// Tells CT in Hounsfield units from MR by a regular sample of an f32 scan's intensities.
ModalityGuess guess_modality(const Tensor& scan);

/// Whether the scan has the narrow peak of CT's soft tissue, but 1024 too high.
bool looks_like_offset_ct(const Tensor& scan);

}  // namespace dtunet::vessel
