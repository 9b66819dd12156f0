#include "vessel/geometry/skeleton.hpp"

#include <fmt/core.h>

#include "kernels/skeleton/simple.hpp"
#include "kernels/skeleton/soft.hpp"
#include "kernels/topology/components.hpp"
#include "kernels/topology/thinning.hpp"
#include "vessel/inference/stopwatch.hpp"

namespace dtunet::vessel {
namespace {

Tensor as_batch(const Tensor& mask) {
  return mask.reshape({1, mask.size(0), mask.size(1), mask.size(2), 1});
}

Tensor by_soft_skeleton(const Tensor& mask, std::optional<int> iterations) {
  const int count = iterations ? *iterations : kernels::soft_iterations_for(mask);
  return kernels::soft_skeleton_of_mask(as_batch(mask), count).reshape(mask.shape());
}

Tensor by_subfields(const Tensor& mask, Thinning method, std::optional<int> iterations) {
  using kernels::SimpleTest;
  const SimpleTest test = method == Thinning::euler ? SimpleTest::euler : SimpleTest::boolean;
  const Tensor batch = iterations
                           ? kernels::simple_skeleton_of_mask(as_batch(mask), test, *iterations)
                           : kernels::final_simple_skeleton(as_batch(mask), test);
  return batch.reshape(mask.shape());
}

TimedSkeleton in_given_order(const Tensor& mask, Thinning method, std::optional<int> iterations) {
  mask.device().synchronize();
  Stopwatch stopwatch;
  const Tensor thinned = method == Thinning::parallel ? kernels::thin(mask)
                         : method == Thinning::lee    ? kernels::thin_lee(mask)
                         : method == Thinning::soft   ? by_soft_skeleton(mask, iterations)
                                                      : by_subfields(mask, method, iterations);
  mask.device().synchronize();
  stopwatch.lap("skeleton");
  return {thinned, stopwatch.laps().back().second};
}

}  // namespace

TimedSkeleton timed_skeleton(const Tensor& mask, const io::Grid& grid, Thinning method,
                             std::optional<int> iterations) {
  // The soft skeleton favours no axis.
  if (method == Thinning::lee || method == Thinning::soft)
    return in_given_order(mask, method, iterations);
  const Orientation orientation(grid);
  const TimedSkeleton canonical =
      in_given_order(orientation.to_canonical(mask), method, iterations);
  return {orientation.from_canonical(canonical.mask), canonical.seconds};
}

std::vector<std::string> flaws_of(const Tensor& skeleton, const Tensor& mask, Thinning method) {
  std::vector<std::string> flaws;
  if (const int64_t cavities = kernels::count_cavities(mask); cavities > 0) {
    flaws.push_back(fmt::format(
        "encloses {} {}, around which the skeleton is a shell; for lines, add --fill-cavities",
        cavities, cavities == 1 ? "cavity" : "cavities"));
  }
  if (method != Thinning::lee) return flaws;
  if (const int64_t lost = kernels::count_components(mask) - kernels::count_components(skeleton);
      lost > 0) {
    flaws.push_back(fmt::format(
        "Lee's method erases {} of its pieces, as in scikit-image; the default method keeps them",
        lost));
  }
  return flaws;
}

}  // namespace dtunet::vessel
