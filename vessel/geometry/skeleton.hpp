#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "vessel/geometry/orientation.hpp"

namespace dtunet::vessel {

/// The first two give centerlines. The others are the skeletons that losses differentiate.
enum class Thinning { parallel, lee, soft, euler, boolean };

using NamedThinning = std::pair<std::string_view, Thinning>;
/// The default comes first.
inline constexpr std::array<NamedThinning, 5> kThinnings{{{"parallel", Thinning::parallel},
                                                          {"lee", Thinning::lee},
                                                          {"soft", Thinning::soft},
                                                          {"euler", Thinning::euler},
                                                          {"boolean", Thinning::boolean}}};
/// Those that run until nothing changes, and so take no count of iterations.
inline constexpr auto kPlainThinnings = std::span(kThinnings).first<2>();

constexpr bool is_differentiable(Thinning method) {
  return method != Thinning::parallel && method != Thinning::lee;
}

struct TimedSkeleton {
  Tensor mask;
  double seconds = 0;  ///< without the reordering of axes, which only some methods need
};

/// The skeleton of a mask that is stored on `grid`, in the same order. It does not depend on how
/// the file is laid out, but for Lee's, which does by definition. The differentiable ones run
/// `iterations` times, or else as often as the widest vessel needs.
TimedSkeleton timed_skeleton(const Tensor& mask, const io::Grid& grid, Thinning method,
                             std::optional<int> iterations = {});

/// Warnings of shells and lost pieces in a skeleton that should be the mask's centerlines.
std::vector<std::string> flaws_of(const Tensor& skeleton, const Tensor& mask, Thinning method);

inline Tensor skeleton(const Tensor& mask, const io::Grid& grid, Thinning method) {
  return timed_skeleton(mask, grid, method).mask;
}

}  // namespace dtunet::vessel
