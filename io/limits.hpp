#pragma once

#include <cstdint>

// What readers refuse before they spend memory or time on it. docs/files.md states each.
namespace dtunet::io::limits {

constexpr int64_t kCenterlineBytes = 256 << 20;
constexpr int64_t kPoints = 10'000'000;
constexpr int64_t kXmlTags = 100'000;

constexpr int64_t kLines = kPoints;
constexpr int64_t kLineBytes = 1 << 20;
constexpr int kJsonDepth = 64;

constexpr int64_t kHeaderBytes = 16 << 20;
constexpr int64_t kDataFiles = 1 << 16;
constexpr int64_t kPatternBytes = 255;
constexpr int64_t kPaddingBytes = 1 << 20;  // after the voxels
constexpr int64_t kSkippedCompressedBytes = 1 << 30;

constexpr int64_t kDataSetJsonBytes = 16 << 20;
constexpr int64_t kLabelTableBytes = 1 << 20;
constexpr int64_t kLabels = 10'000;
constexpr int64_t kRecipeBytes = 64 << 10;
constexpr int64_t kSettingsBytes = 256 << 10;

}  // namespace dtunet::io::limits
