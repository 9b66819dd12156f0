#pragma once

#include <memory>
#include <vector>

#include "train/data/dataset.hpp"
#include "train/sampling/patch_source.hpp"

namespace dtunet::train {

/// Cuts augmented patches from cases that it has preprocessed as `extract` will.
class Sampler final : public PatchSource {
 public:
  /// Fails with `FaultyCases` unless all `cases` can be prepared and all `held_out` validated on.
  Sampler(const std::vector<Case>& cases, const models::Settings& settings,
          const SamplerOptions& options, const std::vector<Case>& held_out = {});
  ~Sampler() override;

  const Batch& batch() const override;
  void draw(int64_t step) override;
  int soft_iterations() const override;
  int soft_iterations_needed() const override;

  const std::vector<std::string>& warnings() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace dtunet::train
