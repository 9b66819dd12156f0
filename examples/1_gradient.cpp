// The gradient of a scalar function, and a walk down it.

#include <cmath>

#include "autograd/autograd.hpp"
#include "expect.hpp"

using namespace dtunet;
using namespace dtunet::autograd;

Variable f(const Variable& x) { return x * x - 4 * x + 5; }

int main() {
  Variable x = Variable::parameter(scalar(5));
  const Variable y = f(x);
  backward(y);
  const Tensor slope = x.take_grad();
  fmt::print("f({}) = {} with slope {}\n", x, y, slope);
  expect(item(slope) == 2 * 5 - 4, "the slope is 2x - 4");

  for (int step = 0; step < 30; ++step) {
    backward(f(x));
    x = Variable::parameter((x - 0.25 * x.take_grad()).value());
  }
  fmt::print("the least value is f({}) = {}\n", x, f(x));
  expect(std::abs(item(x) - 2) < 1e-6, "descent ends at 2");
}
