#pragma once

#include <optional>
#include <string>

#include "io/volume/sidecar.hpp"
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
  /// The modality is unknown, because it looks like CT or is said to be, but not in Hounsfield
  /// units.
  bool lost_units = false;
  /// For CT, what must be subtracted to get Hounsfield units.
  float offset = 0;
};

/// Tells CT from MR by what an f32 scan's files state, and by a regular sample of its intensities.
ModalityGuess guess_modality(const Tensor& scan,
                             io::StatedModality stated = io::StatedModality::nothing);

/// Whether the scan is CT whose values are about 1024 too high.
bool looks_like_offset_ct(const Tensor& scan);

/// An intensity between those of air and of tissue, in CT or MR at any scale.
float air_limit(const Tensor& scan);

}  // namespace dtunet::vessel
