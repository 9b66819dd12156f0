// A convolution's backward by hand, beside the engine's.

#include <algorithm>

#include "autograd/autograd.hpp"
#include "expect.hpp"

using namespace dtunet;
using namespace dtunet::autograd;
using kernels::ConvMode;

constexpr int kSide = 5;
const Shape kVolume{1, kSide, kSide, kSide, 1};  // [samples, depth, height, width, channels]
const Shape kFilter{1, 1, 3, 3, 3};              // [outputs, inputs, 3, 3, 3]

/// Calls `term(out, tap, in)` for every product in a 3x3x3 convolution with zeros beyond the edge.
void for_each_term(const auto& term) {
  for (int out = 0; out < kSide * kSide * kSide; ++out) {
    for (int tap = 0; tap < 27; ++tap) {
      const int z = out / kSide / kSide + tap / 9 - 1;
      const int y = out / kSide % kSide + tap / 3 % 3 - 1;
      const int x = out % kSide + tap % 3 - 1;
      if (std::min({z, y, x}) >= 0 && std::max({z, y, x}) < kSide)
        term(out, tap, (z * kSide + y) * kSide + x);
    }
  }
}

void expect_same(const Variable& a, const Variable& b, std::string_view what) {
  const double difference = largest_difference(a, b);
  fmt::print("{:<28} differs by {:.0e}\n", what, difference);
  expect(difference < 1e-12, "that is only rounding");
}

int main() {
  const Variable image = Variable::parameter(uniform(kVolume, 1));
  const Variable filter = Variable::parameter(uniform(kFilter, 2));
  const Tensor upstream = uniform(kVolume, 3);
  const Variable result = conv3d({image}, filter, {}, ConvMode::stride1);
  backward(sum_to(result * upstream));

  const std::vector<double> x = elements(image), w = elements(filter), dy = elements(upstream);
  std::vector<double> y(x.size()), dx(x.size()), dw(w.size());
  for_each_term([&](int out, int tap, int in) {
    y[out] += w[tap] * x[in];
    dx[in] += w[tap] * dy[out];
    dw[tap] += x[in] * dy[out];
  });
  expect_same(result, Tensor::from(y, kVolume), "y by hand");
  expect_same(image.grad(), Tensor::from(dx, kVolume), "dx by hand");
  expect_same(filter.grad(), Tensor::from(dw, kFilter), "dw by hand");

  const Tensor mirrored = Tensor::from<double>({w.rbegin(), w.rend()}, kFilter);
  const Variable gathered = conv3d({upstream}, mirrored, {}, ConvMode::stride1);
  expect_same(image.grad(), gathered, "dx by the mirrored filter");
}
