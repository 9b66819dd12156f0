#include <limits>

#include "kernels/runtime/expect.hpp"
#include "kernels/skeleton/soft.hpp"
#include "kernels/skeleton/soft_tile.cuh"

namespace dtunet::kernels {
namespace {

using namespace soft;

constexpr int kMostIterations = 1000;
/// A tile reaches its neighbours by 32-bit offsets.
constexpr int64_t kMostVoxelsInSlice = std::numeric_limits<int>::max() / (kTileDepth + 1);

/// One pass over a level's 3x3x3 boxes gives both its dilation, which opens the level before, and
/// its erosion, which is the level after.
template <class T, int N>
struct OpenAndErode {
  const T* previous;
  const T* level;
  T* next;
  T* ridge_odds;
  uint8_t* choices;
  Extent size;

  using Row = typename Tile<T, N>::Row;
  using Values = typename Tile<T, N>::Values;
  using Choices = typename Tile<T, N>::Choices;

  /// The best value so far and where it lies. Only a strictly better one takes its place.
  struct Best {
    Values value;
    Choices choice;

    DTUNET_HD void raise(const Best& other) {
      each_lane([](auto& at, auto best, auto rival, auto its) { at = rival > best ? its : at; },
                choice, value, other.value, other.choice);
      each_lane([](auto& best, auto rival) { best = rival > best ? rival : best; }, value,
                other.value);
    }
    DTUNET_HD void lower(const Best& other) {
      each_lane([](auto& at, auto best, auto rival, auto its) { at = rival < best ? its : at; },
                choice, value, other.value, other.choice);
      each_lane([](auto& best, auto rival) { best = rival < best ? rival : best; }, value,
                other.value);
    }
    /// As seen from the neighbouring slice.
    DTUNET_HD Best from(int dz) const {
      return {value, choice + Choices::all(box_choice(dz, 0, 0) - box_choice(0, 0, 0))};
    }
  };

  /// What a slice's 3x3 squares hold.
  struct Square {
    Values centre;
    Best greatest;
    Best least;  // of the cross alone
  };

  DTUNET_HD static Best greatest_of(const Row& row, int dy) {
    Best best{row.centre, Choices::all(box_choice(0, dy, 0))};
    best.raise({row.back, Choices::all(box_choice(0, dy, -1))});
    best.raise({row.on, Choices::all(box_choice(0, dy, 1))});
    return best;
  }

  DTUNET_HD Square square(const Tile<T, N>& tile, int dz) const {
    const Row row = tile.load_row(level, dz, 0);
    Square found{
        row.centre, greatest_of(row, 0), {row.centre, Choices::all(cross_choice(0, 0, 0))}};
    found.least.lower({row.back, Choices::all(cross_choice(0, 0, -1))});
    found.least.lower({row.on, Choices::all(cross_choice(0, 0, 1))});
    unrolled<0, 1>([&](int side) DTUNET_INLINED {
      const int dy = 2 * side - 1;
      const Row beside = tile.load_row(level, dz, dy);
      found.greatest.raise(greatest_of(beside, dy));
      found.least.lower({beside.centre, Choices::all(cross_choice(0, dy, 0))});
    });
    return found;
  }

  /// r / (1 - r) of the ridge r = max(height, 0). A ridge of 1 gets odds that round back to it.
  DTUNET_HD static Values odds_of(const Values& height) {
    constexpr T kLeast = std::numeric_limits<T>::epsilon() * std::numeric_limits<T>::epsilon();
    return quotient(Values::map([](auto h) { return h < 0 ? 0 : h; }, height),
                    Values::map([](auto h) { return h < 1 ? 1 - h : kLeast; }, height));
  }

  DTUNET_HD void operator()(int64_t sample, int64_t slab, int64_t y, int64_t run) const {
    const Tile<T, N> tile(size, sample, slab, y, run);
    // A slice is read one iteration ahead, since a GPU starts no load ahead of a store.
    std::array<Square, kTileDepth + 2> squares;
    std::array<Values, kTileDepth> unopened;
    last_slice_first([&](int dz) DTUNET_INLINED { unopened[dz] = tile.load(previous, dz); });
    unrolled<0, 2>(
        [&](int i) DTUNET_INLINED { squares[kTileDepth + 1 - i] = square(tile, kTileDepth - i); });

    last_slice_first([&](int dz) DTUNET_INLINED {
      if (dz > 0) squares[dz - 1] = square(tile, dz - 2);
      const Square& back = squares[dz];
      const Square& on = squares[dz + 2];
      Best opened = squares[dz + 1].greatest;
      opened.raise(back.greatest.from(-1));
      opened.raise(on.greatest.from(1));
      Best eroded = squares[dz + 1].least;
      eroded.lower({back.centre, Choices::all(cross_choice(-1, 0, 0))});
      eroded.lower({on.centre, Choices::all(cross_choice(1, 0, 0))});

      const Values height = unopened[dz] - opened.value;
      each_lane([](auto& choice, auto box, auto h) { choice += (h > 0 ? box : 0) << kCrossBits; },
                eroded.choice, opened.choice, height);
      tile.store(next, dz, eroded.value);
      tile.store(ridge_odds, dz, odds_of(height));
      tile.store(choices, dz, eroded.choice);
    });
  }
};

/// skeleton = 1 - prod(1 - ridge), computed in odds: 1 + odds = prod(1 + ridge_odds).
template <class T, int N>
struct Unite {
  const T* earlier_odds;  // null for none
  const T* ridge_odds;
  int64_t ridges;
  int64_t voxels;
  T* odds;
  T* skeleton;  // null while more ridges are to come

  DTUNET_HD void operator()(int64_t run) const {
    using L = Lanes<T, N>;
    using Values = typename L::Values;
    const int64_t at = run * N;
    const Values one = Values::all(1);
    Values sum = earlier_odds != nullptr ? L::load(earlier_odds + at) : Values::all(0);
    for (int64_t ridge = 0; ridge < ridges; ++ridge) {
      sum += L::load(ridge_odds + ridge * voxels + at) * (one + sum);
    }
    L::store(odds + at, sum);
    if (skeleton != nullptr) L::store(skeleton + at, quotient(sum, one + sum));
  }
};

/// Returns the level after `level`.
Tensor open_and_erode(const Tensor& previous, const Tensor& level, const Tensor& ridge_odds,
                      const Tensor& choices) {
  Tensor next = Tensor::empty(level.shape(), level.dtype(), level.device());
  with_runs(level, [&]<class T, int N>(Lanes<T, N> /*lanes*/) {
    const Extent size = Extent::of(level);
    for_each({"soft_skeleton_level", 4 * level.bytes() + choices.bytes()}, level.device(),
             {level.size(0), ceil_div(size.d, int64_t{kTileDepth}), size.h, size.w / N},
             OpenAndErode<T, N>{previous.data<T>(), level.data<T>(), next.data<T>(),
                                ridge_odds.data<T>(), choices.data<uint8_t>(), size});
  });
  return next;
}

void unite(const Tensor& earlier_odds, const Tensor& ridge_odds, const Tensor& odds,
           const Tensor& skeleton) {
  const int64_t bytes = earlier_odds.bytes() + ridge_odds.bytes() + odds.bytes() + skeleton.bytes();
  with_runs(odds, [&]<class T, int N>(Lanes<T, N> /*lanes*/) {
    for_each({"soft_skeleton_unite", bytes}, odds.device(), {odds.count() / N},
             Unite<T, N>{earlier_odds.data<T>(), ridge_odds.data<T>(), ridge_odds.size(0),
                         odds.count(), odds.data<T>(), skeleton.data<T>()});
  });
}

}  // namespace

void expect_soft_skeleton_input(const Tensor& input, int iterations) {
  if (input.rank() != 5 || input.size(4) != 1) {
    fail("a soft skeleton needs the shape [N, D, H, W, 1], not {}", to_string(input.shape()));
  }
  expect_within("the soft skeleton's iterations", iterations, 0, kMostIterations);
}

Tensor soft_skeleton(const Tensor& probability, int iterations, SoftSkeletonTrace* trace) {
  expect_soft_skeleton_input(probability, iterations);
  const DType dtype = probability.dtype();
  if (dtype != DType::f32 && dtype != DType::f64) {
    fail("a soft skeleton needs probabilities in f32 or f64, not {}", name_of(dtype));
  }
  expect_within("the voxels in a slice of a soft skeleton",
                probability.size(2) * probability.size(3), 0, kMostVoxelsInSlice);

  // A trace holds every ridge, and they are united in one pass. Without one, each is as it comes.
  const bool keeps = trace != nullptr;
  const Device device = probability.device();
  const int64_t voxels = probability.count();
  const Tensor ridge_odds =
      empty_between_margins({keeps ? iterations + 1 : 1, voxels}, dtype, probability);
  const Tensor choices =
      empty_between_margins({keeps ? iterations + 2 : 1, voxels}, DType::u8, probability);
  const Tensor odds = Tensor::empty(probability.shape(), dtype, device);
  Tensor skeleton = Tensor::empty(probability.shape(), dtype, device);
  const auto part = [&](const Tensor& all, int k) { return keeps ? all.slice(k, k + 1) : all; };

  Tensor previous = probability;
  // No level comes before the input. Passing the input twice gives an empty ridge.
  Tensor level = open_and_erode(probability, probability, part(ridge_odds, 0), part(choices, 0));
  for (int k = 0; k <= iterations; ++k) {
    const bool last = k == iterations;
    Tensor next = open_and_erode(previous, level, part(ridge_odds, k), part(choices, k + 1));
    previous = std::exchange(level, std::move(next));
    if (keeps && !last) continue;
    unite(keeps || k == 0 ? Tensor() : odds, ridge_odds, odds, last ? skeleton : Tensor());
  }
  if (keeps) *trace = {ridge_odds, choices, odds};
  return skeleton;
}

}  // namespace dtunet::kernels
