#pragma once

#include <string>
#include <vector>

#include "train/data/dataset.hpp"

namespace dtunet::train {

/// `read_case` without the thinning: the centerline is absent if the case has no such file.
/// A lumen that must be generated is generated, unless the case has kept it.
/// Fails with the causes of all its faulty files on one line.
CaseVolumes read_case_files(const Case& files, std::vector<std::string>& warnings);

/// The lumen, continued outside the region by the largest balls that fit it. A vessel that the
/// region cuts then ends in a round cap, which does not pull its skeleton towards a corner.
Tensor rounded_off(const Tensor& lumen, const Tensor& region);

}  // namespace dtunet::train
