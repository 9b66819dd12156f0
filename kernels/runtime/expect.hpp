#pragma once

#include <string_view>

#include "kernels/device/extent.hpp"

namespace dtunet::kernels {

/// Fails, naming the argument, unless the tensor has this shape, type and device.
void expect_tensor(std::string_view argument, const Tensor& tensor, const Shape& shape, DType dtype,
                   Device device);

/// Fails unless the tensor has the five axes [N, D, H, W, C].
void expect_activations(std::string_view argument, const Tensor& tensor);

/// Fails unless both have one shape and device.
void expect_alike(const Tensor& volume, const Tensor& mask);

/// Fails for an extent of no voxels.
void expect_voxels(Extent extent);

void expect_within(std::string_view subject, double value, double least, double most);

}  // namespace dtunet::kernels
