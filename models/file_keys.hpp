#pragma once

// The keys in a safetensors file's metadata that tell what it holds.
namespace dtunet::models {

constexpr const char* kVersionKey = "dtunet.format_version";
constexpr const char* kSettingsKey = "dtunet.settings";
constexpr const char* kCheckpointVersionKey = "dtunet.checkpoint_version";

}  // namespace dtunet::models
