#pragma once

#include "kernels/phantom/painter.hpp"
#include "train/patch_source.hpp"

namespace dtunet::train {

/// An endless supply of synthetic patches of the model's modality. None is ever seen twice, so they
/// need no augmentation.
class PhantomSource final : public PatchSource {
 public:
  PhantomSource(const models::Settings& settings, const SamplerOptions& options);

  const Batch& batch() const override { return batch_; }
  void draw(int64_t step) override;
  int soft_iterations() const override;

 private:
  models::Settings settings_;
  SamplerOptions options_;
  Batch batch_;
  kernels::Painter paint_;
};

}  // namespace dtunet::train
