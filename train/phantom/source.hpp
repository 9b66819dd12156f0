#pragma once

#include <future>
#include <map>
#include <memory>

#include "kernels/vessel/phantom/painter.hpp"
#include "train/data/dataset.hpp"
#include "train/phantom/patch.hpp"
#include "train/sampling/patch_source.hpp"

namespace dtunet::train {

/// An endless supply of synthetic patches of the model's modality. None is ever seen twice, so they
/// need no augmentation.
class PhantomSource final : public PatchSource {
 public:
  /// With `backgrounds`, only the vessels and the scanner are synthetic: they are painted into
  /// patches of those cases, whose own labels stay.
  PhantomSource(const models::Settings& settings, const SamplerOptions& options,
                const std::vector<Case>& backgrounds = {});

  const Batch& batch() const override { return batch_; }
  void draw(int64_t step) override;
  void prefetch(int64_t step) override;
  int soft_iterations() const override;

 private:
  struct Pending {
    std::future<RandomPatch> patch;
    Batch background{};
  };

  int64_t first_patch_of(int64_t step) const;
  Pending compose(int64_t number);

  models::Settings settings_;
  SamplerOptions options_;
  Batch batch_;
  kernels::Painter paint_;
  std::unique_ptr<PatchSource> backgrounds_;
  std::map<int64_t, Pending> pending_;  // by the patch's number
};

}  // namespace dtunet::train
