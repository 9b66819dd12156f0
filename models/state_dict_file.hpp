#pragma once

#include <filesystem>

#include "layers/parameters.hpp"

// A state dict as safetensors, with no settings. model_file.hpp has the files that `extract` runs.
namespace dtunet::models {

void save_file(const layers::StateDict& state, const std::filesystem::path& path);
layers::StateDict load_file(const std::filesystem::path& path);

}  // namespace dtunet::models
