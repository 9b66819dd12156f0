#include <array>

#include "kernels/runtime/expect.hpp"
#include "kernels/skeleton/soft.hpp"
#include "kernels/skeleton/soft_common.cuh"

namespace dtunet::kernels {
namespace {

using namespace soft;

/// shared = dL/ds * (1 - s) for the skeleton s = 1 - prod(1 - r_k). Each ridge then has dL/dr_k =
/// shared / (1 - r_k) = shared * (1 + odds_k).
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

struct ClearMargins {
  uint8_t* choices;
  int64_t count;

  DTUNET_HD void operator()(int64_t i) const { choices[-1 - i] = choices[count + i] = 0; }
};

/// A level's gradient. Min and max pool backward as a gather, so it is deterministic.
///
/// No choice points out of its volume, so faces need no check: whatever lies where a missing
/// neighbour would, in another row, sample or level or in a cleared margin, never matches.
template <class T, int N>
struct GatherLevel {
  const T* shared;
  const T* previous_odds;  // of the ridge that this level's dilation cut; null for the first level
  const T* own_odds;       // null for the last level, as is the next level's gradient
  const T* next_gradient;
  const uint8_t* choices;
  T* gradient;
  int64_t row;
  int64_t slice;

  using Values = Vector<T, N>;
  using Choices = Vector<Choice<T>, N>;
  using Sums = std::array<Values, kTileDepth>;

  /// The run that begins dx voxels from an aligned one.
  template <class Run, class Element, size_t... Lane>
  DTUNET_HD static Run run_beside(const Element* aligned, int dx,
                                  std::index_sequence<Lane...> /*lanes*/) {
#ifdef __CUDA_ARCH__
    struct alignas(N * sizeof(Element)) Stored {
      Element at[N];
    };
    const Stored run = *reinterpret_cast<const Stored*>(aligned);
    return {{(Lane + dx < N ? run.at[(Lane + dx) % N] : aligned[int{Lane} + dx])...}};
#else
    typename Vector<Element, N>::Native run;
    std::memcpy(&run, aligned + dx, sizeof run);
    return {typename Run::Native{run[Lane]...}};
#endif
  }
  DTUNET_HD static Values load(const T* aligned, int dx = 0) {
    return run_beside<Values>(aligned, dx, std::make_index_sequence<N>());
  }

  /// Choices as one set bit each, which a CPU tests without a constant in a register.
  template <class Field>
  DTUNET_HD Choices chosen(int64_t at, int dx, Field field) const {
    return Choices::map([=](auto choice) { return Choice<T>{1} << field(choice); },
                        run_beside<Choices>(choices + at, dx, std::make_index_sequence<N>()));
  }

  /// Adds `amount` to the tile's slice dz, if it has one, in the lanes that made that choice.
  DTUNET_HD static void collect(Sums& sums, int dz, const Values& amount, const Choices& bits,
                                int choice) {
    if (dz < 0 || dz >= kTileDepth) return;
    const int to_sign = 8 * sizeof(T) - 1 - choice;
    each_lane([=](auto& sum, auto a, auto bit) { sum = (bit << to_sign) < 0 ? sum + a : sum; },
              sums[dz], amount, bits);
  }

  /// Max pool backward. ridge = relu(level - max), so the argmax gets -dL/dridge.
  DTUNET_HD void through_dilation(int64_t first, Sums& sums) const {
    unrolled<-1, kTileDepth>([&](int z) DTUNET_INLINED {
      unrolled<-1, 1>([&](int dy) DTUNET_INLINED {
        const int64_t at = first + z * slice + dy * row;
        unrolled<-1, 1>([&](int dx) DTUNET_INLINED {
          const Choices bits = chosen(at, dx, [](auto choice) { return choice >> kCrossBits; });
          const Values fall = Values::map([](auto g, auto odds) { return -g * odds - g; },
                                          load(shared + at, dx), load(previous_odds + at, dx));
          unrolled<-1, 1>([&](int dz) DTUNET_INLINED {
            collect(sums, z - dz, fall, bits, box_choice(-dz, -dy, -dx));
          });
        });
      });
    });
  }

  DTUNET_HD void through_erosion(int64_t first, Sums& sums) const {
    const auto ask = [&](int z, int dz, int dy, int dx) DTUNET_INLINED {
      const int64_t at = first + (z + dz) * slice + dy * row;
      const Choices bits =
          chosen(at, dx, [](auto choice) { return choice & ((1 << kCrossBits) - 1); });
      collect(sums, z, load(next_gradient + at, dx), bits, cross_choice(-dz, -dy, -dx));
    };
    unrolled<0, kTileDepth - 1>([&](int z) DTUNET_INLINED {
      ask(z, 0, 0, 0);
      unrolled<0, 1>([&](int side) DTUNET_INLINED {
        const int step = 2 * side - 1;
        ask(z, 0, 0, step);
        ask(z, 0, step, 0);
        ask(z, step, 0, 0);
      });
    });
  }

  DTUNET_HD void through_own_ridge(int64_t first, Sums& sums) const {
    unrolled<0, kTileDepth - 1>([&](int z) DTUNET_INLINED {
      const int64_t at = first + z * slice;
      sums[z] += Values::map([](auto g, auto odds) { return odds > 0 ? g * odds + g : 0; },
                             load(shared + at), load(own_odds + at));
    });
  }

  DTUNET_HD void operator()(int64_t slab, int64_t run) const {
    const int64_t first = slab * kTileDepth * slice + run * N;
    Sums sums{};
    if (previous_odds != nullptr) through_dilation(first, sums);
    if (own_odds != nullptr) {
      through_erosion(first, sums);
      through_own_ridge(first, sums);
    }
    unrolled<0, kTileDepth - 1>(
        [&](int z) DTUNET_INLINED { store_run(gradient + first + z * slice, sums[z]); });
  }
};

}  // namespace

Tensor soft_skeleton_backward(const Tensor& gradient, const SoftSkeletonTrace& trace) {
  const Tensor& like = trace.skeleton_odds;
  expect_tensor("the skeleton's gradient", gradient, like.shape(), like.dtype(), like.device());
  const auto volume = [&] { return empty_between_margins(like.shape(), like.dtype(), like); };
  const Extent size = Extent::of(like);
  const int64_t slice = size.h * size.w;
  const int64_t ridges = trace.ridge_odds.size(0);
  const auto odds_of = [&](int64_t k) {
    return k >= 0 && k < ridges ? trace.ridge_odds.slice(k, k + 1) : Tensor();
  };

  for_each({"soft_skeleton_margins", 2 * margin_of(like)}, like.device(), {margin_of(like)},
           ClearMargins{trace.choices.data<uint8_t>(), trace.choices.count()});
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
      for_each({"soft_skeleton_level_backward", bytes}, like.device(),
               {ceil_div(like.size(0) * size.d, int64_t{kTileDepth}), slice / N},
               GatherLevel<T, N>{shared.data<T>(), previous_odds.data<T>(), own_odds.data<T>(),
                                 next.data<T>(), choices.data<uint8_t>(), result.data<T>(), size.w,
                                 slice});
    }
  });
  return result;
}

}  // namespace dtunet::kernels
