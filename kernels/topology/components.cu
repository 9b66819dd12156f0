// Components by union-find over runs of voxels along x. A head has a few hundred thousand runs,
// whether the mask is its vessels or its background, so no voxel ever gets a label of its own.

#include "kernels/device/for_each.cuh"
#include "kernels/topology/bit_mask.hpp"
#include "kernels/topology/components.hpp"
#include "kernels/topology/runs.cuh"
#include "kernels/volume/compact.hpp"

namespace dtunet::kernels {
namespace {

/// Items that one thread sums before it adds to a total that all threads share.
constexpr int64_t kPiece = 256;

struct CountRuns {
  Runs runs;
  int32_t* counts;

  DTUNET_HD void operator()(int64_t word) const {
    counts[word] = count_bits(runs.beginnings(word));
  }
};

struct PlantRuns {
  int32_t* parents;

  DTUNET_HD void operator()(int64_t run) const { parents[run] = static_cast<int32_t>(run); }
};

/// Unites the runs of a word with those of the neighbouring rows before it.
struct UniteRuns {
  Runs runs;
  int64_t row;  // in words
  int64_t slice;
  bool corners;

  DTUNET_HD void operator()(int64_t word) const {
    if (reach(word) == 0) return;
    unite(word, word - row);
    unite(word, word - slice);
    if (!corners) return;
    unite(word, word - slice - row);
    unite(word, word - slice + row);
  }

  DTUNET_HD uint64_t reach(int64_t word) const {
    return runs.words[word] | (corners ? runs.preceded(word) : 0);
  }

  /// Two runs touch if the later one begins within reach of the other.
  DTUNET_HD void unite(int64_t a, int64_t b) const {
    if (b < 0) return;
    uint64_t meetings = (runs.beginnings(a) & reach(b)) | (runs.beginnings(b) & reach(a));
    for (; meetings != 0; meetings &= meetings - 1) {
      const int bit = lowest_bit(meetings);
      runs.unite(runs.at(a, bit), runs.at(b, bit));
    }
  }
};

/// Scores each component by its voxels.
struct ScoreSize {
  Runs runs;
  int32_t* scores;

  DTUNET_HD void operator()(int64_t word) const {
    for (uint64_t left = runs.beginnings(word); left != 0; left &= left - 1) {
      const int bit = lowest_bit(left);
      int32_t length = lowest_bit(~(runs.words[word] >> bit));
      for (int64_t next = word + 1; bit + length == 64 * (next - word); ++next) {
        length += lowest_bit(~runs.words[next]);
      }
      add_atomically(scores[runs.root(runs.at(word, bit))], length);
    }
  }
};

/// Scores 1 for each component that holds a seed.
struct ScoreSeeded {
  Runs runs;
  const uint64_t* seeds;
  int32_t* scores;

  DTUNET_HD void operator()(int64_t word) const {
    const uint64_t shared = runs.words[word] & seeds[word];
    for (uint64_t left = shared & ~(shared << 1); left != 0; left &= left - 1) {
      raise_atomically(scores[runs.root(runs.at(word, lowest_bit(left)))], 1);
    }
  }
};

/// Orders components by score, and equals by who comes first.
DTUNET_HD int64_t rank_of(const int32_t* scores, int64_t run) {
  return (int64_t{scores[run]} << 32) - run;
}

struct FindBestRank {
  const int32_t* scores;
  int64_t* best;

  DTUNET_HD void operator()(int64_t run) const { raise_atomically(*best, rank_of(scores, run)); }
};

struct TotalScores {
  const int32_t* scores;
  int64_t size;
  int64_t least;
  int64_t* count_and_sum;

  DTUNET_HD void operator()(int64_t piece) const {
    int64_t count = 0;
    int64_t sum = 0;
    for (int64_t run = piece * kPiece; run < std::min(size, (piece + 1) * kPiece); ++run) {
      count += scores[run] >= least ? 1 : 0;
      sum += scores[run] >= least ? scores[run] : 0;
    }
    add_atomically(count_and_sum[0], count);
    add_atomically(count_and_sum[1], sum);
  }
};

struct ScoresAtLeast {
  const int32_t* scores;
  int64_t least;

  DTUNET_HD bool operator()(int32_t root) const { return scores[root] >= least; }
};

struct RanksBest {
  const int32_t* scores;
  const int64_t* best;

  DTUNET_HD bool operator()(int32_t root) const { return rank_of(scores, root) == *best; }
};

struct ComesFirst {
  DTUNET_HD bool operator()(int32_t root) const { return root == 0; }
};

template <class Wanted>
struct KeepRuns {
  Runs runs;
  Wanted wanted;
  uint64_t* kept;

  DTUNET_HD void operator()(int64_t word) const {
    uint64_t result = 0;
    for (uint64_t left = runs.words[word]; left != 0;) {
      const uint64_t later = left & (left + (left & -left));  // the carry clears the lowest run
      if (wanted(runs.root(runs.at(word, lowest_bit(left))))) result |= left ^ later;
      left = later;
    }
    kept[word] = result;
  }
};

struct Invert {
  uint64_t* words;

  DTUNET_HD void operator()(int64_t word) const { words[word] = ~words[word]; }
};

struct CountForeground {
  const uint8_t* mask;
  int64_t size;
  int64_t* total;

  DTUNET_HD void operator()(int64_t piece) const {
    const int64_t end = std::min(size, (piece + 1) * kPiece);
    uint16_t count = 0;
    for (int64_t i = piece * kPiece; i < end; ++i) count += mask[i] != 0 ? 1 : 0;
    if (count != 0) add_atomically(*total, int64_t{count});
  }
};

template <class Kernel>
void for_each_word(const char* name, const BitMask& mask, const Kernel& kernel) {
  for_each({name, mask.storage.bytes()}, mask.device(), {mask.layout.words()}, kernel);
}

/// A mask whose runs are united into components.
class Forest {
 public:
  Forest(BitMask mask, Connectivity connectivity)
      : mask_(std::move(mask)),
        begun_(Tensor::empty({mask_.layout.words()}, DType::i32, mask_.device())) {
    for_each_word("count_runs", mask_, CountRuns{runs(), begun_.data<int32_t>()});
    parents_ = Tensor::empty({accumulate_counts(begun_)}, DType::i32, mask_.device());
    for_each({"plant_runs", parents_.bytes()}, mask_.device(), {parents_.count()},
             PlantRuns{parents_.data<int32_t>()});
    for_each_word("unite_runs", mask_,
                  UniteRuns{runs(), mask_.layout.row / 64, mask_.layout.slice / 64,
                            connectivity == Connectivity::corners});
  }

  // Scores are an i32 for each run: a component's stands at its root, and the others are zero.
  Tensor sizes() const {
    Tensor scores = Tensor::zeros(parents_.shape(), DType::i32, mask_.device());
    for_each_word("score_size", mask_, ScoreSize{runs(), scores.data<int32_t>()});
    return scores;
  }
  Tensor roots() const { return seeded(mask_); }
  Tensor seeded(const BitMask& seeds) const {
    Tensor scores = Tensor::zeros(parents_.shape(), DType::i32, mask_.device());
    for_each_word("score_seeded", mask_,
                  ScoreSeeded{runs(), seeds.words(), scores.data<int32_t>()});
    return scores;
  }

  /// The components whose root is `wanted`.
  template <class Wanted>
  BitMask keep(Wanted wanted) const {
    BitMask kept{mask_.layout, Tensor::empty(mask_.storage.shape(), DType::i64, mask_.device())};
    for_each_word("keep_runs", mask_, KeepRuns<Wanted>{runs(), wanted, kept.words()});
    return kept;
  }

 private:
  Runs runs() const { return {mask_.words(), begun_.data<int32_t>(), parents_.data<int32_t>()}; }

  BitMask mask_;
  Tensor begun_;
  Tensor parents_;
};

BitMask inverted(BitMask mask) {
  for_each_word("invert_mask", mask, Invert{mask.words()});
  return mask;
}

/// The number of components of at least `least` voxels, and the number of their voxels.
std::vector<int64_t> totals_of(const Tensor& sizes, int64_t least) {
  const Tensor totals = Tensor::zeros({2}, DType::i64, sizes.device());
  for_each({"total_scores", sizes.bytes()}, sizes.device(), {ceil_div(sizes.count(), kPiece)},
           TotalScores{sizes.data<int32_t>(), sizes.count(), least, totals.data<int64_t>()});
  return totals.to_vector<int64_t>();
}

}  // namespace

Components remove_small_components(const Tensor& mask, int64_t least_voxels) {
  const Forest forest(BitMask::pack(mask), Connectivity::corners);
  const Tensor sizes = forest.sizes();
  const int64_t least = std::max(least_voxels, int64_t{1});
  const Tensor kept = forest.keep(ScoresAtLeast{sizes.data<int32_t>(), least}).unpack();
  const std::vector<int64_t> count_and_sum = totals_of(sizes, least);
  return {kept, count_and_sum[0], count_and_sum[1]};
}

Tensor largest_component(const Tensor& mask, Connectivity connectivity) {
  const Forest forest(BitMask::pack(mask), connectivity);
  const Tensor sizes = forest.sizes();
  const Tensor best = Tensor::zeros({1}, DType::i64, mask.device());
  for_each({"find_best_rank", sizes.bytes()}, mask.device(), {sizes.count()},
           FindBestRank{sizes.data<int32_t>(), best.data<int64_t>()});
  return forest.keep(RanksBest{sizes.data<int32_t>(), best.data<int64_t>()}).unpack();
}

Tensor components_touching(const Tensor& mask, const Tensor& seeds, Connectivity connectivity) {
  BitLayout::of(mask).expect_fit(seeds);
  const Forest forest(BitMask::pack(mask), connectivity);
  const Tensor seeded = forest.seeded(BitMask::pack(seeds.to(mask.device())));
  return forest.keep(ScoresAtLeast{seeded.data<int32_t>(), 1}).unpack();
}

Tensor fill_cavities(const Tensor& mask) {
  // The frame is background too, and holds the first run: that run's component is the outside.
  const Forest background(inverted(BitMask::pack(mask)), Connectivity::faces);
  return inverted(background.keep(ComesFirst{})).unpack();
}

int64_t count_components(const Tensor& mask) {
  return totals_of(Forest(BitMask::pack(mask), Connectivity::corners).roots(), 1)[0];
}

int64_t count_cavities(const Tensor& mask) {
  return totals_of(Forest(inverted(BitMask::pack(mask)), Connectivity::faces).roots(), 1)[0] - 1;
}

int64_t count_foreground(const Tensor& mask) {
  const Tensor total = Tensor::zeros({1}, DType::i64, mask.device());
  for_each({"count_foreground", mask.bytes()}, mask.device(), {ceil_div(mask.count(), kPiece)},
           CountForeground{mask.data<uint8_t>(), mask.count(), total.data<int64_t>()});
  return total.to_vector<int64_t>()[0];
}

}  // namespace dtunet::kernels
