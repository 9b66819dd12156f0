#pragma once

#include <cmath>

#include "kernels/device/random.cuh"
#include "kernels/vessel/phantom/field.cuh"

namespace dtunet::train {

using kernels::Vec;

/// A stream of random choices that a key decides. Draw once per statement, or within braces: C++
/// leaves the order of operands and of arguments to the compiler.
class Rng {
 public:
  explicit Rng(uint64_t key) : key_(key) {}

  uint64_t bits() { return kernels::random_bits(key_, drawn_++); }
  float between(float least, float most) {
    return kernels::mix(least, most, kernels::random_unit(key_, drawn_++));
  }
  /// Log-uniform.
  float scale(float least, float most) { return least * std::pow(most / least, between(0, 1)); }
  bool happens(float probability) { return between(0, 1) < probability; }
  /// 0 unless it happens.
  float sometimes(float probability, float least, float most) {
    return happens(probability) ? between(least, most) : 0;
  }
  size_t below(size_t count) { return bits() % count; }

  Vec in_box(float least, float most) {
    return {between(least, most), between(least, most), between(least, most)};
  }
  Vec in_ball() {
    Vec point = in_box(-1, 1);
    while (point.norm() > 1) point = in_box(-1, 1);
    return point;
  }
  Vec direction() { return in_ball().unit(); }
  Vec vector(float length) { return direction() * length; }

  /// With features of about this many millimetres, drawn out by up to `stretch`.
  kernels::Field field(float size, float stretch = 1.5F) {
    const Vec first = direction();
    const Vec second = direction().across(first).unit();
    const Vec third = direction().across(first).across(second).unit();
    return {{first * (1 / size), second * (1 / (size * scale(1, stretch))),
             third * (1 / (size * scale(1, stretch)))},
            in_box(0, kernels::Field::kPeriod)};
  }
  /// Of a feature size from `finest` to `coarsest`.
  kernels::Variation variation(float size, float finest, float coarsest) {
    return {field(scale(finest, coarsest)), size};
  }

 private:
  uint64_t key_;
  uint64_t drawn_ = 0;
};

}  // namespace dtunet::train
