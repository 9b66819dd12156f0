#include "train/sampling/mixed_source.hpp"

#include <map>
#include <numeric>

#include <gmock/gmock.h>

#include "kernels/nn/elementwise.hpp"
#include "kernels/topology/components.hpp"
#include "tests/support/support.hpp"

namespace dtunet::train {
namespace {

models::Settings tiny() {
  models::Settings settings = models::Settings::defaults(models::Modality::mr);
  settings.window = {8, 8, 8};
  return settings;
}

/// A patch's image tells its source in thousands, and its number.
class Numbered final : public PatchSource {
 public:
  explicit Numbered(int source) : source_(source) {
    if (source == 0) batch_.region = {};
  }
  const Batch& batch() const override { return batch_; }
  void draw(int64_t step) override {
    kernels::fill(batch_.image, 1000.0 * source_ + static_cast<double>(step));
  }
  int soft_iterations() const override { return source_; }

 private:
  int source_;
  Batch batch_ = blank_batch(tiny(), {.batch = 1});
};

MixedSource mix_of_three(const SamplerOptions& options) {
  std::vector<MixedSource::Part> parts;
  for (const double share : {0.5, 0.2, 0.3})
    parts.push_back({std::make_unique<Numbered>(static_cast<int>(parts.size())), share});
  return {std::move(parts), tiny(), options};
}

std::vector<int> patches_of(MixedSource& source, int64_t step) {
  source.draw(step);
  const Tensor& images = source.batch().image;
  std::vector<int> patches(images.size(0));
  for (int64_t place = 0; place < images.size(0); ++place)
    patches[place] = static_cast<int>(images.slice(place, place + 1).span<float>()[0]);
  return patches;
}

TEST(MixedSource, EachSourceGivesItsShareAndSkipsNoPatch) {
  MixedSource mixed = mix_of_three({.batch = 4});
  std::map<int, std::vector<int>> drawn;
  for (int64_t step = 0; step < 25; ++step) {
    for (const int patch : patches_of(mixed, step)) drawn[patch / 1000].push_back(patch % 1000);
  }
  for (const auto& [source, count] : {std::pair{0, 50}, {1, 20}, {2, 30}}) {
    std::vector<int> in_order(count);
    std::iota(in_order.begin(), in_order.end(), 0);
    EXPECT_EQ(drawn[source], in_order) << source;
  }
  EXPECT_EQ(mixed.soft_iterations(), 2);
}

TEST(MixedSource, RanksSeeBetweenThemWhatOneProcessWould) {
  MixedSource whole = mix_of_three({.batch = 4});
  MixedSource second = mix_of_three({.batch = 4, .rank = 1, .ranks = 2});
  const std::vector<int> all = patches_of(whole, 7);
  EXPECT_THAT(patches_of(second, 7), testing::ElementsAre(all[2], all[3]));
}

TEST(MixedSource, APatchWithoutARegionCountsEverywhere) {
  MixedSource mixed = mix_of_three({.batch = 4});
  const std::vector<int> patches = patches_of(mixed, 3);
  for (int64_t place = 0; place < 4; ++place) {
    const Tensor region = mixed.batch().region.slice(place, place + 1).reshape({8, 8, 8});
    EXPECT_EQ(kernels::count_foreground(region), patches[place] < 1000 ? 512 : 0);
  }
}

}  // namespace
}  // namespace dtunet::train
