#pragma once

#include "kernels/device/atomic.cuh"
#include "kernels/topology/bits.cuh"

namespace dtunet::kernels {

/// The runs of set bits in a BitMask, numbered in order, as a union-find forest that many threads
/// may change at once. A run's parent is never a later run, so whatever the order of the unions,
/// a component's root is its first run.
struct Runs {
  const uint64_t* words;
  const int32_t* begun;  ///< for each word, the runs that begin in it or before
  int32_t* parents;

  /// Bit i tells whether the voxel before voxel i is set.
  DTUNET_HD uint64_t preceded(int64_t word) const {
    return words[word] << 1 | (word > 0 ? words[word - 1] >> 63 : 0);
  }
  DTUNET_HD uint64_t beginnings(int64_t word) const { return words[word] & ~preceded(word); }

  /// The last run that begins at or before a bit.
  DTUNET_HD int32_t at(int64_t word, int bit) const {
    return begun[word] - count_bits(beginnings(word) >> bit >> 1) - 1;
  }

  /// Union-find with path halving.
  DTUNET_HD int32_t root(int32_t run) const {
    for (;;) {
      const int32_t parent = load_atomically(parents[run]);
      const int32_t grandparent = load_atomically(parents[parent]);
      if (parent == grandparent) return parent;
      store_atomically(parents[run], grandparent);
      run = grandparent;
    }
  }

  DTUNET_HD void unite(int32_t a, int32_t b) const {
    for (;;) {
      a = root(a);
      b = root(b);
      const int32_t later = a > b ? a : b;
      if (a == b || replace_atomically(parents[later], later, a > b ? b : a)) return;
    }
  }
};

}  // namespace dtunet::kernels
