// An op of our own on the tape. The picture goes to standard output:
//
//   2_tape | dot -Tsvg -o tape.svg

#include "autograd/autograd.hpp"
#include "expect.hpp"

using namespace dtunet;
using namespace dtunet::autograd;

Variable square(const Variable& x) {
  const Tensor& value = x.value();
  return record("square", (value * value).value(), {x}, [value](const Tensor& dy, Inputs& inputs) {
    inputs.add(0, (2 * value * dy).value());
  });
}

int main() {
  const Variable w = Variable::parameter(Tensor::from<double>({1, 2, 3}, {3}), "w");
  const Variable b = Variable::parameter(scalar(1), "b");
  const Variable shifted = w + b;
  const Variable loss = sum_to(square(shifted) + shifted);
  fmt::print("{}", to_dot(loss));
  expect(tape_of(loss).size() == 6, "the tape holds two parameters and four ops");

  backward(loss);
  fmt::print(stderr, "dw = {}, db = {}\n", w.grad(), b.grad());
  expect(elements(w.grad()) == std::vector<double>{5, 7, 9}, "dw is 2 (w + b) + 1");
  expect(item(b.grad()) == 5 + 7 + 9, "db is the sum of that");

  check_gradients([](const auto& x) { return square(x[0]); }, {uniform({2, 3}, 1)});
}
