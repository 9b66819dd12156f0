#pragma once

#include <memory>

#include "kernels/phantom/painter.hpp"
#include "train/dataset.hpp"
#include "train/patch_source.hpp"
#include "train/phantom/patch.hpp"

namespace dtunet::train {

/// An endless supply of synthetic patches of the model's modality. None is ever seen twice, so they
/// need no augmentation.
class PhantomSource final : public PatchSource {
 public:
  /// With `backgrounds`, only the vessels and the scanner are synthetic: they are painted into
  /// patches of those cases, whose own labels stay. The host then waits for each patch.
  PhantomSource(const models::Settings& settings, const SamplerOptions& options,
                const std::vector<Case>& backgrounds = {});

  const Batch& batch() const override { return batch_; }
  void draw(int64_t step) override;
  int soft_iterations() const override;

 private:
  RandomPatch compose(int64_t number);

  models::Settings settings_;
  SamplerOptions options_;
  Batch batch_;
  kernels::Painter paint_;
  std::unique_ptr<PatchSource> backgrounds_;
};

}  // namespace dtunet::train
