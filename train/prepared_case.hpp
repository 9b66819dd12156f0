#pragma once

#include <array>

#include "models/settings.hpp"
#include "train/dataset.hpp"

namespace dtunet::train {

/// A case as the network sees it: scaled, at the model's spacing and in the axis order of its
/// windows. The labels are u8 and lie inside the region, which is absent if all of them count.
struct PreparedCase {
  Tensor image;
  Tensor lumen;
  Tensor centerline;
  Tensor region;
  bool annotated_in_part = false;
  std::array<float, 3> spacing{1, 1, 1};  // in millimetres
};

/// Fails with `FaultyCases` unless every case can be prepared and validated on. Returns warnings.
std::vector<std::string> check_preparable(const Split& split, const models::Settings& settings);

PreparedCase prepare_case(CaseVolumes volumes, const models::Settings& settings);

}  // namespace dtunet::train
