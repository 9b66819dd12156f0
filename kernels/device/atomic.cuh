#pragma once

// Relaxed atomic operations on plain memory, for kernels that are written once for both devices.
// Only integers: their sums and maxima do not depend on the order in which threads arrive.

#include <atomic>
#include <cstdint>

#include "tensor/host_device.hpp"

#ifdef __CUDACC__
#include <cuda/atomic>
#endif

namespace dtunet::kernels {
namespace detail {

#ifdef __CUDACC__
template <class T>
using AtomicRef = cuda::atomic_ref<T, cuda::thread_scope_device>;
constexpr auto kRelaxed = cuda::memory_order_relaxed;
#else
template <class T>
using AtomicRef = std::atomic_ref<T>;
constexpr auto kRelaxed = std::memory_order_relaxed;
#endif

}  // namespace detail

template <std::integral T>
DTUNET_HD T load_atomically(T& place) {
  return detail::AtomicRef<T>(place).load(detail::kRelaxed);
}

template <std::integral T>
DTUNET_HD void store_atomically(T& place, T value) {
  detail::AtomicRef<T>(place).store(value, detail::kRelaxed);
}

template <std::integral T>
DTUNET_HD void add_atomically(T& place, T value) {
  detail::AtomicRef<T>(place).fetch_add(value, detail::kRelaxed);
}

template <std::integral T>
DTUNET_HD void clear_bits_atomically(T& place, T bits) {
  detail::AtomicRef<T>(place).fetch_and(~bits, detail::kRelaxed);
}

/// Writes `value` if `place` holds `expected`, and says whether it did.
template <std::integral T>
DTUNET_HD bool replace_atomically(T& place, T expected, T value) {
  return detail::AtomicRef<T>(place).compare_exchange_strong(expected, value, detail::kRelaxed);
}

/// Leaves the larger of `place` and `value` in `place`.
template <std::integral T>
DTUNET_HD void raise_atomically(T& place, T value) {
  T seen = load_atomically(place);
  while (seen < value && !replace_atomically(place, seen, value)) seen = load_atomically(place);
}

}  // namespace dtunet::kernels
