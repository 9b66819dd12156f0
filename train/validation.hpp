#pragma once

#include <map>

#include "train/data/dataset.hpp"
#include "train/scores.hpp"
#include "vessel/inference/extractor.hpp"

namespace dtunet::train {

/// Inside the truth's region. The overlap is the share of both centerlines' voxels that lie within
/// 2 voxels of the other centerline. An empty prediction scores 0.
Score score(const Tensor& lumen, const Tensor& centerline, const CaseVolumes& truth);

/// Keeps the cases that it reads, as far as a quarter of the memory that is free at first use
/// holds them.
class Validator {
 public:
  /// Scores what `extract` makes of the whole scan.
  Score operator()(vessel::Extractor& extractor, const Case& files,
                   const vessel::Progress& progress);

 private:
  CaseVolumes truth_of(const Case& files);

  std::map<std::string, CaseVolumes> kept_;
  std::optional<int64_t> room_;
};

}  // namespace dtunet::train
