#include "kernels/device/extent.hpp"

#include "tensor/error.hpp"

namespace dtunet::kernels {

Extent Extent::of(const Tensor& tensor) {
  if (tensor.rank() != 3 && tensor.rank() != 5) {
    fail("expected a volume [D, H, W] or activations [N, D, H, W, C], got the shape {}",
         to_string(tensor.shape()));
  }
  const int first = tensor.rank() == 5 ? 1 : 0;
  return {tensor.size(first), tensor.size(first + 1), tensor.size(first + 2)};
}

}  // namespace dtunet::kernels
