#pragma once

#include <cstdint>
#include <cstring>

#include "kernels/device/extent.hpp"

namespace dtunet::kernels {

/// Each label implies those before it: a centerline voxel is lumen, and lumen is known.
enum class Label : uint32_t { unknown, background, lumen, centerline };

/// An intensity from 0 to 1 and a label. The top two bits of such a float are clear, so the label
/// costs neither memory, nor precision, nor a second load.
struct LabelledVoxel {
  static constexpr int kLabelShift = 30;
  static constexpr uint32_t kIntensityBits = (1U << kLabelShift) - 1;

  uint32_t bits;

  DTUNET_HD static LabelledVoxel of(float intensity, Label label) {
    uint32_t raw = 0;
    memcpy(&raw, &intensity, sizeof raw);
    return {(raw & kIntensityBits) | static_cast<uint32_t>(label) << kLabelShift};
  }
  DTUNET_HD Label label() const { return static_cast<Label>(bits >> kLabelShift); }
  DTUNET_HD float intensity() const {
    const uint32_t raw = bits & kIntensityBits;
    float value = 0;
    memcpy(&value, &raw, sizeof value);
    return value;
  }
};

/// The intensities that a volume's 0 and 1 stand for are `offset` and `offset + scale`.
struct StoredRange {
  float offset = 0;
  float scale = 1;

  /// From the least of an f32 image to its most. A float's precision is relative, so even a very
  /// bright outlier takes none from the other voxels.
  static StoredRange of(const Tensor& image);
};

/// A volume of such voxels, or a part of it, on some device.
struct LabelledPart {
  const uint32_t* bits;
  Box box;
  StoredRange range;
};

/// An f32 image within `range` and three u8 masks as an i32 volume of LabelledVoxel. Without a
/// region every label is known.
Tensor pack_labelled(const Tensor& image, const Tensor& lumen, const Tensor& centerline,
                     const Tensor& region, StoredRange range = {});

}  // namespace dtunet::kernels
