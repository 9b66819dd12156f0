#include "models/architecture.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "tensor/error.hpp"

namespace dtunet::models {
namespace {

constexpr std::array<std::string_view, 5> kArchitectures{"dtunet", "dtunet-no-fusion",
                                                         "single-decoder", "unet", "cascade"};
constexpr std::array<std::string_view, 3> kSkeletonInputs{"image-probability", "image-logits",
                                                          "probability-image"};
constexpr std::array<std::string_view, 4> kTargets{"lumen", "centerline", "distance", "heatmap"};

template <class Enum>
Enum parse(std::string_view what, std::string_view name, const auto& names) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end())
    fail("unknown {} '{}'; the choices are {}", what, name, fmt::join(names, ", "));
  return static_cast<Enum>(found - names.begin());
}

}  // namespace

bool has_instance_norm(Architecture::Kind kind) {
  return kind == Architecture::Kind::unet || kind == Architecture::Kind::cascade;
}

int64_t usual_width(Architecture::Kind kind) { return has_instance_norm(kind) ? 16 : 32; }

bool has_two_outputs(Architecture::Kind kind) {
  return kind != Architecture::Kind::unet && kind != Architecture::Kind::single_decoder;
}

std::string_view name_of(Architecture::Kind kind) {
  return kArchitectures.at(static_cast<size_t>(kind));
}

std::string_view name_of(SkeletonInput input) {
  return kSkeletonInputs.at(static_cast<size_t>(input));
}

std::string_view name_of(Target target) { return kTargets.at(static_cast<size_t>(target)); }

Architecture::Kind parse_architecture(std::string_view name) {
  return parse<Architecture::Kind>("architecture", name, kArchitectures);
}

SkeletonInput parse_skeleton_input(std::string_view name) {
  return parse<SkeletonInput>("skeleton input", name, kSkeletonInputs);
}

Target parse_target(std::string_view name) { return parse<Target>("target", name, kTargets); }

}  // namespace dtunet::models
