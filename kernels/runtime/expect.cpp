#include "kernels/runtime/expect.hpp"

#include "tensor/error.hpp"

namespace dtunet::kernels {

void expect_tensor(std::string_view argument, const Tensor& tensor, const Shape& shape, DType dtype,
                   Device device) {
  if (tensor.defined() && tensor.shape() == shape && tensor.dtype() == dtype &&
      tensor.device() == device) {
    return;
  }
  fail("{} must be {} {} on {}, but is {} {} on {}", argument, name_of(dtype), to_string(shape),
       device.name(), name_of(tensor.dtype()), to_string(tensor.shape()), tensor.device().name());
}

void expect_activations(std::string_view argument, const Tensor& tensor) {
  if (tensor.rank() != 5) {
    fail("{} must have the axes [N, D, H, W, C], but is {}", argument, to_string(tensor.shape()));
  }
}

void expect_alike(const Tensor& volume, const Tensor& mask) {
  if (volume.shape() != mask.shape() || volume.device() != mask.device()) {
    fail("a mask of shape {} on {} does not fit a volume of {} on {}", to_string(mask.shape()),
         mask.device().name(), to_string(volume.shape()), volume.device().name());
  }
}

void expect_voxels(Extent extent) {
  if (element_count(extent.shape()) == 0) {
    fail("expected a volume with voxels, got the shape {}", to_string(extent.shape()));
  }
}

void expect_within(std::string_view subject, double value, double least, double most) {
  if (!(value >= least && value <= most)) {
    fail("{} must be from {} to {}, got {}", subject, least, most, value);
  }
}

}  // namespace dtunet::kernels
