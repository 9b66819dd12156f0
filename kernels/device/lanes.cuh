#pragma once

// Neighbouring channels move and compute together: eight of them are one 16-byte access of bf16 on
// the GPU and one AVX2 register of floats on the CPU.

#include <algorithm>
#include <cstring>
#include <utility>

#include "tensor/dtype.hpp"
#include "tensor/error.hpp"

namespace dtunet::kernels {

/// N numbers. On the CPU they are a vector of the compiler's own, since it does not reliably
/// vectorise short loops that compare or convert.
template <class Value, int N>
struct Vector {
#ifdef __CUDA_ARCH__
  Value at[N];
#else
  // NOLINTNEXTLINE(modernize-use-using): g++ ignores the attribute on a dependent alias
  typedef Value Native __attribute__((vector_size(sizeof(Value) * N)));
  Native at;
#endif

  /// `formula` of each lane of the arguments. It may use arithmetic, comparisons and `?:`.
  template <class Formula, class... Vectors>
  DTUNET_HD static Vector map(Formula formula, const Vectors&... arguments) {
#ifdef __CUDA_ARCH__
    Vector result;
    DTUNET_UNROLL
    for (int i = 0; i < N; ++i) result.at[i] = formula(arguments.at[i]...);
    return result;
#else
    return {formula(arguments.at...)};
#endif
  }

  DTUNET_HD static Vector all(Value value) {
    return map([=](auto zero) { return zero + value; }, Vector{});
  }

  DTUNET_HD Value operator[](int lane) const { return at[lane]; }
  DTUNET_HD Vector operator+(const Vector& other) const {
    return map([](auto a, auto b) { return a + b; }, *this, other);
  }
  DTUNET_HD Vector operator-(const Vector& other) const {
    return map([](auto a, auto b) { return a - b; }, *this, other);
  }
  DTUNET_HD Vector operator*(const Vector& other) const {
    return map([](auto a, auto b) { return a * b; }, *this, other);
  }
  DTUNET_HD Vector operator*(Value factor) const {
    return map([=](auto a) { return a * factor; }, *this);
  }
  DTUNET_HD Value total() const {
    Value sum = at[0];
    DTUNET_UNROLL
    for (int i = 1; i < N; ++i) sum += at[i];
    return sum;
  }
  DTUNET_HD void operator+=(const Vector& other) { *this = *this + other; }
};

/// N elements of T in memory, read into and written from the type that sums are kept in.
template <class T, int N>
struct Lanes {
  using Element = T;
  using Value = Sum<T>;
  using Values = Vector<Value, N>;
  /// The same number of statistics or parameters.
  using Wide = Lanes<Value, N>;
  static constexpr int kCount = N;

#ifdef __CUDA_ARCH__
  struct alignas(std::min<size_t>(16, sizeof(T) * N)) Stored {
    T at[N];
  };

  DTUNET_HD static Values load(const T* from) {
    const Stored stored = *reinterpret_cast<const Stored*>(from);
    Values values;
    DTUNET_UNROLL
    for (int i = 0; i < N; ++i) values.at[i] = stored.at[i];
    return values;
  }

  DTUNET_HD static void store(T* to, const Values& values) {
    Stored stored;
    DTUNET_UNROLL
    for (int i = 0; i < N; ++i) {
      if constexpr (std::is_same_v<T, BFloat16> && N % 2 == 0) {
        if (i % 2 != 0) continue;
        uint32_t pair = 0;  // two are rounded in one instruction, and at a higher rate than one
        asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(values[i + 1]), "f"(values[i]));
        memcpy(stored.at + i, &pair, sizeof pair);
      } else {
        stored.at[i] = T(values[i]);
      }
    }
    *reinterpret_cast<Stored*>(to) = stored;
  }
#else
  using Halves = typename Vector<uint16_t, N>::Native;
  using Words = typename Vector<uint32_t, N>::Native;

  /// Spelt this way, and no other, it compiles to one instruction.
  template <size_t... Lane>
  DTUNET_HD static Words widen(const T* from, std::index_sequence<Lane...> /*lanes*/) {
    Halves halves;
    std::memcpy(&halves, from, sizeof halves);
    return Words{halves[Lane]...};
  }

  DTUNET_HD static Values load(const T* from) {
    if constexpr (std::is_same_v<T, BFloat16>) {
      return {(typename Values::Native)(widen(from, std::make_index_sequence<N>()) << 16)};
    } else {
      Values values;
      std::memcpy(&values, from, sizeof values);
      return values;
    }
  }

  DTUNET_HD static void store(T* to, const Values& values) {
    if constexpr (std::is_same_v<T, BFloat16>) {
      const auto halves = __builtin_convertvector(BFloat16::rounded((Words)values.at), Halves);
      std::memcpy(static_cast<void*>(to), &halves, sizeof halves);
    } else {
      std::memcpy(to, &values, sizeof values);
    }
  }
#endif
};

/// Calls `body(T{})` with the C++ type of an arithmetic dtype.
template <class Body>
void with_element(DType dtype, Body body) {
  switch (dtype) {
    case DType::bf16:
      return body(BFloat16{});
    case DType::f32:
      return body(float{});
    case DType::f64:
      return body(double{});
    default:
      fail("arithmetic needs bf16, f32 or f64, not {}", name_of(dtype));
  }
}

/// Calls `body(Lanes<T, N>{})` with N = 8 if that divides `channels`, and else 1.
template <class Body>
void with_lanes(DType dtype, int64_t channels, Body body) {
  with_element(dtype, [&]<class T>(T /*element*/) {
    channels % 8 == 0 ? body(Lanes<T, 8>{}) : body(Lanes<T, 1>{});
  });
}

}  // namespace dtunet::kernels
