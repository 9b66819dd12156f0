#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "io/files/bytes.hpp"
#include "layers/parameters.hpp"
#include "models/settings.hpp"
#include "tensor/error.hpp"

namespace dtunet::models {

/// A release opens every version up to its own.
constexpr int kFormatVersion = 1;

/// A model file from a later release.
class NewerFormat : public Error {
 public:
  using Error::Error;
};

/// A model file's contents, checked to be a whole network with finite weights.
struct Model {
  Settings settings;
  layers::StateDict weights;  // on the CPU, in the type that they were stored in
};

/// "ct" and "mr" name the built-in models; anything else is a path.
Model load_model(const std::string& name_or_path);
Model parse_model(std::span<const std::byte> bytes, const std::string& name_for_errors);

/// What weights do not tell about themselves. What is absent is as in `like`, or without it
/// as in the architecture's paper.
struct ImportOptions {
  std::optional<Settings> like{};
  std::optional<Modality> modality{};
  std::optional<double> spacing_mm{};  // 0 never resamples
  std::optional<std::array<int64_t, 3>> window{};
  std::optional<SkeletonInput> skeleton_input{};
  std::optional<bool> zero_outside_mask{};
  std::string description{};
};

/// From a PyTorch state dict in safetensors. Architecture and width are read off the tensors.
Model import_weights(const std::filesystem::path& path, const ImportOptions& options);

/// The state dict that PyTorch's modules hold: fp32, with a count of batches for each batch norm.
layers::StateDict export_weights(const Model& model);

io::Bytes encode_model(const Model& model);

}  // namespace dtunet::models
