#include "models/model_file.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "io/safetensors.hpp"
#include "kernels/nn/elementwise.hpp"
#include "models/builtin.hpp"
#include "models/file_keys.hpp"
#include "models/network.hpp"
#include "tensor/error.hpp"

namespace dtunet::models {
namespace {

const std::string kVariance = ".running_var";
const std::string kBatchCount = ".num_batches_tracked";

/// Builds the network once, so that a faulty file is refused when it is opened.
void check_weights(const Model& model) {
  layers::Parameters parameters(model.weights, DType::f32, Device::cpu());
  make_network(parameters, model.settings.architecture);
  const layers::StateDict taken = parameters.state_dict();
  for (const auto& [name, stored] : model.weights) {
    if (!taken.contains(name))
      fail("the tensor {} is no part of the architecture {}", name,
           name_of(model.settings.architecture.kind));
    if (stored.dtype() == DType::u8)
      fail("the tensor {} holds bytes, not floating-point numbers", name);
    const auto values = taken.at(name).span<const float>();
    const float least = name.ends_with(kVariance) ? 0 : -INFINITY;
    if (!std::ranges::all_of(values,
                             [&](float value) { return std::isfinite(value) && value >= least; })) {
      fail("the tensor {} holds NaN, an infinity or a negative variance", name);
    }
  }
}

Model model_from(io::TensorFile file, const std::string& name) {
  if (file.metadata.contains(kCheckpointVersionKey))
    fail("{}: is a checkpoint; use model.safetensors or last.safetensors beside it", name);
  if (!file.metadata.contains(kVersionKey)) {
    fail("{}: holds weights but is no model file; make one with `dtunet import`", name);
  }
  if (const std::string& version = file.metadata[kVersionKey];
      version != std::to_string(kFormatVersion)) {
    throw NewerFormat(
        fmt::format("{}: has the model format {}, and this dtunet reads format {}; update dtunet",
                    name, version, kFormatVersion));
  }
  return about(name, [&] {
    Model model{Settings::from_json(file.metadata[kSettingsKey]), std::move(file.tensors)};
    check_weights(model);
    return model;
  });
}

Settings as_in_the_paper(Architecture::Kind kind, std::optional<Modality> modality) {
  if (!has_instance_norm(kind)) {
    Settings settings = Settings::defaults(modality.value_or(Modality::ct));
    settings.zero_outside_mask = settings.brain_mask;
    return settings;
  }
  Settings settings = Settings::defaults(modality.value_or(Modality::mr));
  settings.intensity = {IntensityScaling::Kind::z_score};
  settings.window = kCascadeWindow;
  settings.spacing_mm.reset();
  return settings;
}

Settings settings_for(Architecture architecture, const ImportOptions& given) {
  if (given.skeleton_input && architecture.kind != Architecture::Kind::cascade)
    fail("these weights are no cascade's, so leave --skeleton-input out");
  Settings settings = given.like.value_or(as_in_the_paper(architecture.kind, given.modality));
  if (architecture.kind == Architecture::Kind::cascade) {
    if (!given.skeleton_input && settings.architecture.kind != architecture.kind) {
      fail(
          "its tensors do not tell what the second network was fed; add --skeleton-input "
          "image-logits or probability-image, as the published code does either, or "
          "image-probability for dtunet's own");
    }
    architecture.skeleton_input =
        given.skeleton_input.value_or(settings.architecture.skeleton_input);
  }
  settings.architecture = architecture;
  settings.description = given.description;
  settings.zero_outside_mask = given.zero_outside_mask.value_or(settings.zero_outside_mask);
  settings.window = given.window.value_or(settings.window);
  if (std::ranges::any_of(settings.window, [](int64_t size) { return size % kSizeStep != 0; })) {
    fail("the network halves its input three times, so the patch {} must be multiples of {}",
         fmt::join(settings.window.rbegin(), settings.window.rend(), ","), kSizeStep);
  }
  if (const auto& mm = given.spacing_mm) settings.spacing_mm = {*mm, *mm, *mm};
  if (given.spacing_mm == 0) settings.spacing_mm.reset();
  return settings;
}

Model imported_from(const io::TensorFile& file, const ImportOptions& options) {
  if (file.metadata.contains(kVersionKey)) fail("is a model file already; use it as it is");
  layers::StateDict weights;
  for (const auto& [name, tensor] : file.tensors) {
    if (name.ends_with(kBatchCount)) continue;
    // DataParallel and torch.compile put these before every name.
    std::string_view bare = name;
    for (const std::string_view wrapper : {"module.", "_orig_mod.", "module."}) {
      if (bare.starts_with(wrapper)) bare.remove_prefix(wrapper.size());
    }
    weights.emplace(bare, tensor);
  }
  const Settings settings = settings_for(architecture_of(weights), options);
  // Through its stored form, so that nothing is written that would not open.
  Model model{Settings::from_json(settings.to_json()), std::move(weights)};
  check_weights(model);
  return model;
}

}  // namespace

Model load_model(const std::string& name_or_path) {
  const auto builtin = builtin_model_bytes(name_or_path);
  if (std::error_code unreadable;
      !builtin && !std::filesystem::is_regular_file(name_or_path, unreadable)) {
    fail("{}: no such model; use ct, mr or a model file such as RUN/model.safetensors",
         name_or_path);
  }
  return builtin ? parse_model(*builtin, name_or_path)
                 : model_from(io::read_safetensors(name_or_path), name_or_path);
}

Model parse_model(std::span<const std::byte> bytes, const std::string& name_for_errors) {
  return model_from(io::parse_safetensors(bytes, name_for_errors), name_for_errors);
}

Model import_weights(const std::filesystem::path& path, const ImportOptions& options) {
  const io::TensorFile file = io::read_safetensors(path);
  return about(path.string(), [&] { return imported_from(file, options); });
}

layers::StateDict export_weights(const Model& model) {
  layers::StateDict state;
  for (const auto& [name, tensor] : model.weights) {
    state[name] = kernels::convert(tensor, DType::f32);
    if (name.ends_with(kVariance))
      state[name.substr(0, name.size() - kVariance.size()) + kBatchCount] =
          Tensor::zeros({}, DType::i64);
  }
  return state;
}

io::Bytes encode_model(const Model& model) {
  return io::encode_safetensors(
      {model.weights,
       {{kVersionKey, std::to_string(kFormatVersion)}, {kSettingsKey, model.settings.to_json()}}});
}

}  // namespace dtunet::models
