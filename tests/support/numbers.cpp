#include "tests/support/numbers.hpp"

#include <cmath>
#include <map>

#include <gtest/gtest.h>

#include "autograd/values.hpp"
#include "kernels/device/random.hpp"

namespace dtunet::test {

std::vector<double> values_of(const Tensor& tensor) { return autograd::elements(tensor); }

double relative_error(const std::vector<double>& got, const std::vector<double>& want) {
  if (got.size() != want.size()) return NAN;
  double error = 0;
  double norm = 0;
  for (size_t i = 0; i < want.size(); ++i) {
    error += (got[i] - want[i]) * (got[i] - want[i]);
    norm += want[i] * want[i];
  }
  return std::sqrt(error / norm);
}

double relative_error(const Tensor& got, const Tensor& want) {
  return relative_error(values_of(got), values_of(want));
}

double rounding_of(DType dtype) {
  return dtype == DType::bf16 ? 6e-3 : dtype == DType::f32 ? 1e-5 : 1e-13;
}

Tensor noise(Shape shape, DType dtype, Device device) {
  static std::map<const testing::TestInfo*, uint64_t> calls_by_test;
  uint64_t& calls = calls_by_test[testing::UnitTest::GetInstance()->current_test_info()];
  return kernels::random_uniform(std::move(shape), dtype, device,
                                 kernels::random_key(++calls, "noise"), -1, 1);
}

double dice(const Tensor& a, const Tensor& b) {
  const std::vector<uint8_t> first = a.to_vector<uint8_t>();
  const std::vector<uint8_t> second = b.to_vector<uint8_t>();
  double both = 0;
  double total = 0;
  for (size_t i = 0; i < first.size(); ++i) {
    both += first[i] != 0 && second.at(i) != 0 ? 2 : 0;
    total += (first[i] != 0 ? 1 : 0) + (second.at(i) != 0 ? 1 : 0);
  }
  return both / total;
}

}  // namespace dtunet::test
