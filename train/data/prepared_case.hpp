#pragma once

#include <array>
#include <functional>

#include "models/settings.hpp"
#include "train/data/dataset.hpp"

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
  double hidden_percent = 0;              // of the lumen, by the brain mask
};

PreparedCase prepare_case(CaseVolumes volumes, const models::Settings& settings);

/// Hands each training case to `take` with its number, and checks that the others can be validated
/// on. Goes on after a faulty case, and then fails with `FaultyCases`. Returns warnings.
/// Unless it `may_drop_labels`, a case is faulty if the brain mask would take much of its lumen.
std::vector<std::string> prepare_cases(
    const Split& split, const models::Settings& settings,
    const std::function<void(const PreparedCase&, int64_t)>& take, bool may_drop_labels = true);

}  // namespace dtunet::train
