#pragma once

#include <string>
#include <vector>

#include "io/volume/grid.hpp"
#include "models/settings.hpp"
#include "vessel/preprocess/modality.hpp"

namespace dtunet::vessel {

/// Which model a scan gets, and what speaks against it.
class ModelChoice {
 public:
  /// `asked` is of the model that the user named, or null. With none, it fails unless the scan is
  /// MR, or CT that can be brought to Hounsfield units.
  ModelChoice(const Tensor& scan, const models::Settings* asked,
              io::StatedModality stated = io::StatedModality::nothing);

  /// The scan for the chosen model: without the offset that CT may be stored with.
  Tensor in_units_of(const models::Settings& chosen, const Tensor& scan) const;

  /// The built-in model's name; empty if another was asked for.
  const std::string& builtin() const { return builtin_; }
  /// A clause that can follow "because".
  std::string reason() const { return builtin_.empty() ? "it was asked for" : guess_.reason; }

  /// Why the chosen model may do badly on the scan.
  std::vector<std::string> warnings(const models::Settings& chosen, const io::Grid& grid) const;

 private:
  ModalityGuess guess_;
  io::StatedModality stated_;
  std::string builtin_;
};

/// Likewise, for a caller who has the model already.
Tensor in_units_of(const models::Settings& model, const Tensor& scan);

}  // namespace dtunet::vessel
