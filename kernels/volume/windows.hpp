#pragma once

#include <array>

#include "kernels/device/extent.hpp"

// Between a volume [D, H, W] and the windows of it that a network sees, [1, d, h, w, 1].
namespace dtunet::kernels {

/// Where a window lies, and along which axes the network sees it mirrored. It may reach past the
/// volume's far end.
struct Window {
  Box box;
  std::array<bool, 3> mirrored{};
};

/// For each triple of a start along D, H and W, whether the u8 mask has a voxel in that window.
/// The starts are i64 on the mask's device, and the result is u8 with one axis for each list.
Tensor occupied_windows(const Tensor& mask, const std::array<Tensor, 3>& starts, Extent window);

/// Fills `patch` from an f32 image, with zeros beyond its end.
void cut_window(const Tensor& image, const Window& window, const Tensor& patch);

/// Adds the sigmoid of `logits` to the f32 `sum`, weighted by the product of three f32 profiles,
/// one an axis. A logit that is not finite sets the one element of the u8 tensor `broken`.
void merge_window(const Tensor& logits, const Window& window, const std::array<Tensor, 3>& profiles,
                  const Tensor& sum, const Tensor& broken);

}  // namespace dtunet::kernels
