#pragma once

#include <string>
#include <vector>

#include "io/grid.hpp"
#include "models/settings.hpp"
#include "vessel/modality.hpp"

namespace dtunet::vessel {

/// Which model a scan gets, and what speaks against it.
class ModelChoice {
 public:
  /// `asked` is of the model that the user named, or null. Fails for CT that is not in Hounsfield
  /// units and, with no model asked for, for a scan that could be either CT or MR.
  ModelChoice(const Tensor& scan, const models::Settings* asked);

  /// The built-in model's name; empty if another was asked for.
  const std::string& builtin() const { return builtin_; }
  /// A clause that can follow "because".
  std::string reason() const { return builtin_.empty() ? "it was asked for" : guess_.reason; }

  /// Why the chosen model may do badly on the scan.
  std::vector<std::string> warnings(const models::Settings& chosen, const io::Grid& grid) const;

 private:
  ModalityGuess guess_;
  std::string builtin_;
};

}  // namespace dtunet::vessel
