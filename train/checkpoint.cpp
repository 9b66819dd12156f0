#include "train/checkpoint.hpp"

#include <nlohmann/json.hpp>

#include "io/safetensors.hpp"
#include "io/text/json.hpp"
#include "models/file_keys.hpp"

namespace dtunet::train {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Fingerprint, name, validates, checksum, context)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Processors, ranks, threads)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Score, dice, overlap)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Validation, step, names, scores)

namespace {

using models::kCheckpointVersionKey;
using nlohmann::json;

const std::string kVersion = "1";
const std::string kWeights = "weights/";
const std::string kOptimizer = "optimiser/";

layers::StateDict tensors_under(const std::string& prefix, const io::TensorFile& file) {
  layers::StateDict tensors;
  for (const auto& [name, tensor] : file.tensors) {
    if (name.starts_with(prefix)) tensors.emplace(name.substr(prefix.size()), tensor);
  }
  return tensors;
}

Checkpoint checkpoint_from(const io::TensorFile& file) {
  const auto& metadata = file.metadata;
  if (!metadata.contains(kCheckpointVersionKey))
    fail("is no checkpoint; to go on from a model, train into a new folder with --init");
  if (metadata.at(kCheckpointVersionKey) != kVersion) {
    fail("has the checkpoint format {}, and this dtunet reads format {}; update dtunet",
         metadata.at(kCheckpointVersionKey), kVersion);
  }
  try {
    Checkpoint checkpoint{.recipe = Recipe::from_json(metadata.at("recipe")),
                          .cases = json::parse(metadata.at("cases")),
                          .model = {models::Settings::from_json(metadata.at("settings")),
                                    tensors_under(kWeights, file)},
                          .optimizer = tensors_under(kOptimizer, file),
                          .history = {file.tensors.at("losses").to_vector<float>(),
                                      file.tensors.at("seconds").to_vector<float>(),
                                      json::parse(metadata.at("validations"))},
                          .processors = json::parse(metadata.at("processors"))};
    const History& history = checkpoint.history;
    bool whole = history.losses.size() == history.seconds.size() &&
                 history.steps() <= checkpoint.recipe.steps;
    for (const Validation& it : history.validations) whole &= it.names.size() == it.scores.size();
    if (whole) return checkpoint;
  } catch (const json::exception&) {
    // Reported below, like a part that is missing.
  } catch (const std::out_of_range&) {
  }
  fail("is damaged; train into a new folder, with --init from the last model");
}

}  // namespace

io::Bytes encode_checkpoint(const Checkpoint& checkpoint) {
  const History& history = checkpoint.history;
  io::TensorFile file{.tensors = {{"losses", Tensor::from(history.losses, {history.steps()})},
                                  {"seconds", Tensor::from(history.seconds, {history.steps()})}},
                      .metadata = {{kCheckpointVersionKey, kVersion},
                                   {"recipe", checkpoint.recipe.to_json()},
                                   {"cases", io::json_text<json>(checkpoint.cases)},
                                   {"processors", io::json_text<json>(checkpoint.processors)},
                                   {"settings", checkpoint.model.settings.to_json()},
                                   {"validations", io::json_text<json>(history.validations)}}};
  for (const auto& [name, tensor] : checkpoint.model.weights)
    file.tensors[kWeights + name] = tensor;
  for (const auto& [name, tensor] : checkpoint.optimizer) file.tensors[kOptimizer + name] = tensor;
  return io::encode_safetensors(file);
}

Checkpoint read_checkpoint(const std::filesystem::path& path) {
  const io::TensorFile file = io::read_safetensors(path);
  return about(path.string(), [&] { return checkpoint_from(file); });
}

}  // namespace dtunet::train
