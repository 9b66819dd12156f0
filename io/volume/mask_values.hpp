#pragma once

#include <optional>
#include <string_view>

#include "tensor/tensor.hpp"

// What the values of a mask mean; docs/files.md has the rules. Tensors are on the CPU.
namespace dtunet::io {

/// Turns f32 values into labels, in place, with 0 for the background. Probabilities and resampled
/// masks become 0 and 1. Values that could mean anything need `threshold`, and without one it
/// fails, advising `way_out`.
void make_labels(const Tensor& volume, std::optional<double> threshold, std::string_view way_out);

/// The same for a file, with the threshold of the overrides.
void make_labels(const Tensor& values);

/// For a map of regions, which need have no background. Fails unless the values are nearly whole.
void round_labels(const Tensor& values);

/// The u8 mask of the labels that are not 0.
Tensor foreground_of(const Tensor& labels);

}  // namespace dtunet::io
