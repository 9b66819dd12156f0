#include "train/sampling/mixed_source.hpp"

#include <algorithm>

namespace dtunet::train {

MixedSource::MixedSource(std::vector<Part> parts, const models::Settings& settings,
                         const SamplerOptions& options)
    : parts_(std::move(parts)), options_(options), batch_(blank_batch(settings, options)) {
  Shape one = batch_.region.shape();
  one[0] = 1;
  const std::vector<uint8_t> ones(batch_.region.count() / batch_.region.size(0), 1);
  everywhere_ = Tensor::from(ones, one, options.device);
}

// A source takes the patches at which its share of those so far passes a whole number, and leaves
// the rest to the next. So each counts its own patches without a gap, and needs no state.
std::pair<PatchSource*, int64_t> MixedSource::turn_of(int64_t step, int64_t place) const {
  int64_t number = step * options_.batch + options_.rank * batch_.image.size(0) + place;
  double left = 1;
  auto part = parts_.begin();
  for (; part + 1 != parts_.end(); left -= part->share, ++part) {
    const auto taken_of = [&](int64_t count) {
      return static_cast<int64_t>(static_cast<double>(count) * part->share / left);
    };
    const int64_t taken = taken_of(number);
    const bool takes_it = taken_of(number + 1) > taken;
    number = takes_it ? taken : number - taken;
    if (takes_it) break;
  }
  return {part->source.get(), number};
}

void MixedSource::prefetch(int64_t step) {
  for (int64_t place = 0; place < batch_.image.size(0); ++place) {
    const auto [source, number] = turn_of(step, place);
    source->prefetch(number);
  }
}

void MixedSource::draw(int64_t step) {
  for (int64_t place = 0; place < batch_.image.size(0); ++place) {
    const auto [source, number] = turn_of(step, place);
    source->draw(number);
    const Batch& patch = source->batch();
    for (const auto member : {&Batch::image, &Batch::lumen, &Batch::centerline, &Batch::region}) {
      const Tensor slot = (batch_.*member).slice(place, place + 1);
      // A phantom has no region, since all its labels are known.
      slot.copy_from((patch.*member).defined() ? patch.*member : everywhere_);
    }
  }
}

int MixedSource::soft_iterations() const {
  int most = 0;
  for (const Part& part : parts_) most = std::max(most, part.source->soft_iterations());
  return most;
}

}  // namespace dtunet::train
