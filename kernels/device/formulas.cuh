#pragma once

// Formulas that several kernels share, for single numbers and for vectors of them.

#include <cmath>

#include "kernels/device/lanes.cuh"

namespace dtunet::kernels {

/// A slope of 1 makes it the identity.
template <class Value>
DTUNET_HD Value leaky_relu(Value x, float slope) {
  return x > 0 ? x : x * slope;
}

template <class Value, int N>
DTUNET_HD Vector<Value, N> leaky_relu(Vector<Value, N> x, float slope) {
  return x.map([=](auto lane) { return leaky_relu(lane, slope); }, x);
}

/// The gradient before a leaky ReLU of `x`, from the one after it.
template <class Value, int N>
DTUNET_HD Vector<Value, N> through_leaky_relu(Vector<Value, N> gradient, Vector<Value, N> x,
                                              float slope) {
  return x.map([=](auto g, auto lane) { return lane > 0 ? g : g * slope; }, gradient, x);
}

/// `value` in the lanes where `a` equals `b`, and 0 in the others.
template <class Value, int N>
DTUNET_HD Vector<Value, N> where_equal(Vector<Value, N> a, Vector<Value, N> b,
                                       Vector<Value, N> value) {
  return a.map(
      [](auto first, auto second, auto kept, auto zero) { return first == second ? kept : zero; },
      a, b, value, Vector<Value, N>{});
}

/// The first of equals, and NaN if either is NaN: pooling must not hide a broken activation.
template <class Value>
DTUNET_HD Value larger(Value a, Value b) {
  const Value best = b > a ? b : a;
  return b != b ? b : best;  // NOLINT(misc-redundant-expression): isnan takes no vector
}

template <class Value, int N>
DTUNET_HD Vector<Value, N> larger(Vector<Value, N> a, Vector<Value, N> b) {
  return a.map([](auto first, auto second) { return larger(first, second); }, a, b);
}

template <class Value>
DTUNET_HD Value sigmoid(Value x) {
  return 1 / (1 + std::exp(-x));
}

}  // namespace dtunet::kernels
