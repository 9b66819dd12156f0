#include "kernels/expect.hpp"
#include "kernels/skeleton/soft.hpp"
#include "kernels/skeleton/soft_tile.cuh"

namespace dtunet::kernels {
namespace {

using namespace soft;

/// The skeleton's gradient times 1 - skeleton. Times 1 + a ridge's odds, it is that ridge's.
template <class T, int N>
struct ShareGradient {
  const T* gradient;
  const T* skeleton_odds;
  T* shared;

  DTUNET_HD void operator()(int64_t run) const {
    using L = Lanes<T, N>;
    const int64_t at = run * N;
    L::store(shared + at,
             quotient(L::load(gradient + at), L::Values::all(1) + L::load(skeleton_odds + at)));
  }
};

/// A level's gradient. Each voxel asks its neighbours whether they chose it, in a fixed order.
template <class T, int N>
struct GatherLevel {
  const T* shared;
  const T* previous_odds;  // of the ridge that this level's dilation cut; null for the first level
  const T* own_odds;       // null for the last level, as is
  const T* next_gradient;
  const uint8_t* choices;
  T* gradient;

  using Values = typename Tile<T, N>::Values;
  using Choices = typename Tile<T, N>::Choices;
  using Sums = std::array<Values, kTileDepth>;

  /// Adds `amount` to the tile's slice dz, if it has one, in the lanes where `choice` is `wanted`.
  DTUNET_HD static void collect(Sums& sums, int dz, const Values& amount, const Choices& choice,
                                int bits, int wanted) {
    if (dz < 0 || dz >= kTileDepth) return;
    each_lane([=](auto& sum, auto a, auto c) { sum = (c & bits) == wanted ? sum + a : sum; },
              sums[dz], amount, choice);
  }

  /// A ridge falls as the maximum of its box rises.
  DTUNET_HD void through_dilation(const Tile<T, N>& tile, Sums& sums) const {
    unrolled<-1, kTileDepth>([&](int z) {
      unrolled<-1, 1>([&](int dy) {
        const Row<Choices> chosen = tile.load_row(choices, z, dy);
        const Row<Values> share = tile.load_row(shared, z, dy);
        const Row<Values> odds = tile.load_row(previous_odds, z, dy);
        unrolled<-1, 1>([&](int dx) {
          const Values fall =
              Values::map([](auto g, auto u) { return -g * u - g; }, share[dx], odds[dx]);
          unrolled<-1, 1>([&](int dz) {
            collect(sums, z - dz, fall, chosen[dx], kBoxBits, box_choice(-dz, -dy, -dx));
          });
        });
      });
    });
  }

  DTUNET_HD void through_erosion(const Tile<T, N>& tile, Sums& sums) const {
    unrolled<-1, kTileDepth>([&](int z) {
      const Row<Choices> chosen = tile.load_row(choices, z, 0);
      const Row<Values> amount = tile.load_row(next_gradient, z, 0);
      unrolled<-1, 1>([&](int dx) {
        collect(sums, z, amount[dx], chosen[dx], kCrossBits, cross_choice(0, 0, -dx));
      });
      unrolled<0, 1>([&](int side) {
        const int step = 2 * side - 1;
        collect(sums, z - step, amount[0], chosen[0], kCrossBits, cross_choice(-step, 0, 0));
        collect(sums, z, tile.load(next_gradient, z, step), tile.load_row(choices, z, step)[0],
                kCrossBits, cross_choice(0, -step, 0));
      });
    });
  }

  DTUNET_HD void through_own_ridge(const Tile<T, N>& tile, Sums& sums) const {
    unrolled<0, kTileDepth - 1>([&](int dz) {
      sums[dz] += Values::map([](auto g, auto u) { return u > 0 ? g * u + g : 0; },
                              tile.load(shared, dz), tile.load(own_odds, dz));
    });
  }

  DTUNET_HD void operator()(const Tile<T, N>& tile) const {
    Sums sums{};
    if (previous_odds != nullptr) through_dilation(tile, sums);
    if (own_odds != nullptr) {
      through_erosion(tile, sums);
      through_own_ridge(tile, sums);
    }
    unrolled<0, kTileDepth - 1>([&](int dz) { tile.store(gradient, dz, sums[dz]); });
  }
};

}  // namespace

Tensor soft_skeleton_backward(const Tensor& gradient, const SoftSkeletonTrace& trace) {
  const Tensor& like = trace.skeleton_odds;
  expect_tensor("the skeleton's gradient", gradient, like.shape(), like.dtype(), like.device());
  const auto volume = [&] { return Tensor::empty(like.shape(), like.dtype(), like.device()); };
  const int64_t ridges = trace.ridge_odds.size(0);
  const auto odds_of = [&](int64_t k) {
    return k >= 0 && k < ridges ? trace.ridge_odds.slice(k, k + 1) : Tensor();
  };

  Tensor result;
  with_runs(like, [&]<class T, int N>(Lanes<T, N> /*lanes*/) {
    const Tensor shared = volume();
    for_each({"soft_skeleton_share", 3 * like.bytes()}, like.device(), {like.count() / N},
             ShareGradient<T, N>{gradient.data<T>(), like.data<T>(), shared.data<T>()});
    for (int64_t k = ridges; k >= 0; --k) {
      const Tensor next = std::exchange(result, volume());
      const Tensor previous_odds = odds_of(k - 1);
      const Tensor own_odds = odds_of(k);
      const Tensor choices = trace.choices.slice(k, k + 1);
      const int64_t bytes = 2 * like.bytes() + previous_odds.bytes() + own_odds.bytes() +
                            next.bytes() + choices.bytes();
      for_each_tile({"soft_skeleton_level_backward", bytes}, like,
                    GatherLevel<T, N>{shared.data<T>(), previous_odds.data<T>(), own_odds.data<T>(),
                                      next.data<T>(), choices.data<uint8_t>(), result.data<T>()});
    }
  });
  return result;
}

}  // namespace dtunet::kernels
