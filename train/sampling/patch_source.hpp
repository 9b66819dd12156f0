#pragma once

#include <filesystem>

#include "models/settings.hpp"
#include "train/sampling/augmentation.hpp"
#include "train/sampling/batch.hpp"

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
  bool may_drop_labels = true;      // those outside the brain mask

  /// For a source whose patches another one gathers into batches.
  SamplerOptions one_patch_a_step() const {
    SamplerOptions single = *this;
    single.batch = single.ranks = 1;
    single.rank = 0;
    return single;
  }
};

/// Where a run's patches come from. They have the size of the model's window.
class PatchSource {
 public:
  virtual ~PatchSource() = default;

  /// The same tensors at every step.
  virtual const Batch& batch() const = 0;

  /// Fills the batch, or queues that on a GPU. A patch depends only on the seed, the step and its
  /// place in the batch of all ranks.
  virtual void draw(int64_t step) = 0;
  /// Says that `step` will be drawn soon. Its work on the host may begin on other threads.
  virtual void prefetch(int64_t /*step*/) {}

  /// As many as the soft skeleton needs for the widest vessel that a patch can show. It may be 0
  /// unless the options ask to measure that.
  virtual int soft_iterations() const = 0;
  /// The same for a patch of any size.
  virtual int soft_iterations_needed() const { return soft_iterations(); }
};

/// This rank's share of a batch, all zeros.
Batch blank_batch(const models::Settings& settings, const SamplerOptions& options);

}  // namespace dtunet::train
