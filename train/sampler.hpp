#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "models/settings.hpp"
#include "train/augmentation.hpp"
#include "train/batch.hpp"
#include "train/dataset.hpp"

namespace dtunet::train {

struct SamplerOptions {
  int64_t batch = 4;  // of all ranks together
  int rank = 0;
  int ranks = 1;
  uint64_t seed = 0;
  bool flips = true;
  double elastic = 2;  // the deformation's typical size in voxels; 0 for none
  Augmentation augmentation = Augmentation::dtunet;
  LineTarget line = LineTarget::thin;
  bool measure_widest = false;  // for `soft_iterations`
  DType precision = DType::f32;
  Device device = Device::cpu();
  std::filesystem::path scratch{};  // a folder for what does not fit in memory
};

/// Cuts augmented patches from cases that it has preprocessed as `extract` will.
class Sampler {
 public:
  /// Patches have the size of the settings' window.
  Sampler(const std::vector<Case>& cases, const models::Settings& settings,
          const SamplerOptions& options);
  ~Sampler();

  /// The same tensors at every step.
  const Batch& batch() const;

  /// Fills the batch, or queues that on a GPU; only thinning lumens makes the host wait. A patch
  /// depends only on the seed, the step and its place in the batch of all ranks.
  void draw(int64_t step);

  /// As many as the soft skeleton needs for the widest vessel that a patch can show. It is 0 unless
  /// the options ask to measure that.
  int soft_iterations() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace dtunet::train
