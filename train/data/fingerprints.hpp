#pragma once

#include <string>
#include <vector>

#include "train/data/dataset.hpp"

namespace dtunet::train {

/// Enough of a case to tell that a run continues on the data that it began with.
struct Fingerprint {
  std::string name;  // made UTF-8, so that it comes back from a checkpoint as it went in
  bool validates = false;
  uint32_t checksum = 0;  // of its files
  /// Of the other halves of NIfTI pairs, and of what dataset.json says of its labels. A checkpoint
  /// may lack it, which reads as 0.
  uint32_t context = 0;

  bool operator==(const Fingerprint&) const = default;
};

std::vector<Fingerprint> fingerprints_of(const Split& split);

/// Fails, naming the cases that differ.
void expect_same_cases(const std::vector<Fingerprint>& earlier,
                       const std::vector<Fingerprint>& now);

}  // namespace dtunet::train
