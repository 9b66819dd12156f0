#pragma once

#include <cstdint>
#include <string_view>

namespace dtunet::models {

/// Every network halves its input three times, so depth, height and width are multiples of this.
constexpr int64_t kSizeStep = 8;

/// What a cascade's second network sees. The paper's code has the last two.
enum class SkeletonInput { image_probability, image_logits, probability_image };

struct Architecture {
  /// DTUNet and its paper's two ablations; the second paper's U-Net, and its cascade of two.
  enum class Kind { dtunet, no_fusion, single_decoder, unet, cascade };

  Kind kind = Kind::dtunet;
  int64_t width = 32;
  SkeletonInput skeleton_input = SkeletonInput::image_probability;

  bool operator==(const Architecture&) const = default;
};

/// Whether it is one of the second paper's networks.
bool has_instance_norm(Architecture::Kind kind);
/// The width in its paper.
int64_t usual_width(Architecture::Kind kind);
/// Whether a centerline follows the first output.
bool has_two_outputs(Architecture::Kind kind);

/// What the sigmoid of the first output was trained to be.
enum class Target { lumen, centerline, distance, heatmap };

std::string_view name_of(Architecture::Kind kind);
std::string_view name_of(SkeletonInput input);
std::string_view name_of(Target target);

/// These fail, with the choices, for an unknown name.
Architecture::Kind parse_architecture(std::string_view name);
SkeletonInput parse_skeleton_input(std::string_view name);
Target parse_target(std::string_view name);

}  // namespace dtunet::models
