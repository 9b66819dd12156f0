#pragma once

#include <filesystem>

#include "models/model_file.hpp"
#include "train/data/fingerprints.hpp"
#include "train/history.hpp"
#include "train/recipe/recipe.hpp"

namespace dtunet::train {

/// What a run computes on. It decides the order of sums, and so the last bits.
struct Processors {
  int ranks = 0;
  int threads = 0;  // of each rank; 0 on a GPU

  bool operator==(const Processors&) const = default;
};

/// A run between two steps. Patches depend on the seed and the step alone, so it holds no state of
/// a random generator.
struct Checkpoint {
  Recipe recipe;
  std::vector<Fingerprint> cases;
  models::Model model;  // with the description that it had before the first step
  layers::StateDict optimizer;
  History history;
  Processors processors;
};

io::Bytes encode_checkpoint(const Checkpoint& checkpoint);
Checkpoint read_checkpoint(const std::filesystem::path& path);

}  // namespace dtunet::train
