#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "train/sampling/patch_source.hpp"

namespace dtunet::train {

/// Fills each batch from several sources, as evenly as their shares allow.
class MixedSource final : public PatchSource {
 public:
  struct Part {
    std::unique_ptr<PatchSource> source;  // of one patch a step
    double share;                         // above 0; all add up to 1
  };

  MixedSource(std::vector<Part> parts, const models::Settings& settings,
              const SamplerOptions& options);

  const Batch& batch() const override { return batch_; }
  void draw(int64_t step) override;
  void prefetch(int64_t step) override;
  int soft_iterations() const override;

 private:
  /// The source whose turn a place of this rank's batch is, and that source's own step.
  std::pair<PatchSource*, int64_t> turn_of(int64_t step, int64_t place) const;

  std::vector<Part> parts_;
  SamplerOptions options_;
  Batch batch_;
  Tensor everywhere_;  // as one patch's region
};

}  // namespace dtunet::train
