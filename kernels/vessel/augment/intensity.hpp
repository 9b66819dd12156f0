#pragma once

#include <cstdint>

#include "tensor/tensor.hpp"

// Augmentations of an f32 image's intensities, in place. What they need to know of the image stays
// on its device, so the host never waits.
namespace dtunet::kernels {

void add_gaussian_noise(const Tensor& image, float deviation, uint64_t key);

void scale_brightness(const Tensor& image, float factor);

/// About the mean, and clipped to the range that the image had.
void scale_contrast(const Tensor& image, float factor);

/// Raises the image, as 0 to 1 over its range or as 1 to 0 if `inverted`, to the power of `gamma`.
/// Then restores its mean and deviation.
void apply_gamma(const Tensor& image, float gamma, bool inverted);

/// Copies an image to one of any precision, with zeros outside the u8 `mask` if that is given.
void store_image(const Tensor& image, const Tensor& mask, const Tensor& stored);

}  // namespace dtunet::kernels
