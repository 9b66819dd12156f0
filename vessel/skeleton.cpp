#include "vessel/skeleton.hpp"

#include "kernels/skeleton/simple.hpp"
#include "kernels/skeleton/soft.hpp"
#include "kernels/topology/thinning.hpp"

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

}  // namespace

Tensor skeleton(const Tensor& mask, const io::Grid& grid, Thinning method,
                std::optional<int> iterations) {
  if (method == Thinning::lee) return kernels::thin_lee(mask);
  if (method == Thinning::soft) return by_soft_skeleton(mask, iterations);  // it favours no axis
  const Orientation orientation(grid);
  const Tensor canonical = orientation.to_canonical(mask);
  return orientation.from_canonical(method == Thinning::parallel
                                        ? kernels::thin(canonical)
                                        : by_subfields(canonical, method, iterations));
}

}  // namespace dtunet::vessel
