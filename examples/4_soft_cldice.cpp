// Four faults of the same size in a synthetic vessel. Dice cannot tell them apart; clDice can.

#include <cmath>

#include "autograd/autograd.hpp"
#include "expect.hpp"

using namespace dtunet;
using namespace dtunet::autograd;

constexpr int kSide = 11;
constexpr int kLength = 16;
constexpr int kIterations = 2;  // erosions; about the widest vessel's radius in voxels

/// `value(along, y, x)` at every voxel, with y and x counted from the volume's long axis.
template <class T>
Tensor volume(const auto& value) {
  std::vector<T> voxels(kLength * kSide * kSide);
  for (int i = 0; i < std::ssize(voxels); ++i)
    voxels[i] = value(i / kSide / kSide, i / kSide % kSide - kSide / 2, i % kSide - kSide / 2);
  return Tensor::from(voxels, {1, kLength, kSide, kSide, 1});
}

bool in_vessel(int /*along*/, int y, int x) { return std::abs(y) <= 1 && std::abs(x) <= 1; }
bool on_axis(int /*along*/, int y, int x) { return y == 0 && x == 0; }

// Faults of 27 voxels each. Two change the vessel's width, and two its course.
bool in_dent(int along, int y, int x) { return along < 9 && y == 1 && std::abs(x) <= 1; }
bool in_bulge(int along, int y, int x) { return in_dent(along, y - 1, x); }
bool in_gap(int along, int y, int x) { return along >= 6 && along < 9 && in_vessel(along, y, x); }
bool in_branch(int along, int y, int x) { return in_gap(along, y - 3, x); }

/// A network's output that is right but for the fault.
Variable logits_with(const auto& in_fault) {
  return Variable::parameter(volume<double>([&](int along, int y, int x) {
    if (in_vessel(along, y, x)) return in_fault(along, y, x) ? -4 : 8;
    return in_fault(along, y, x) ? 4 : -12;
  }));
}

int main() {
  const Tensor lumen = volume<uint8_t>(in_vessel);
  const Tensor centerline = volume<uint8_t>(on_axis);
  const auto dice = [&](const Variable& logits) { return dice_loss(logits, lumen); };
  const auto cldice = [&](const Variable& logits) {
    return soft_cldice_loss(sigmoid(logits), lumen, centerline, kIterations);
  };

  const Variable dent = logits_with(in_dent), bulge = logits_with(in_bulge);
  const Variable gap = logits_with(in_gap), branch = logits_with(in_branch);
  fmt::print("        Dice loss  clDice loss\n");
  for (const auto& [name, logits] :
       {std::pair{"dent", dent}, {"bulge", bulge}, {"gap", gap}, {"branch", branch}}) {
    fmt::print("{:6}  {:9.2f}  {:11.2f}\n", name, item(dice(logits)), item(cldice(logits)));
    expect(std::abs(item(dice(logits)) - 0.09) < 0.02, "Dice rates all faults alike");
  }
  expect(item(cldice(gap)) > 5 * item(cldice(dent)), "clDice minds a gap more than a dent");
  expect(item(cldice(branch)) > 5 * item(cldice(bulge)), "it minds a branch more than a bulge");

  // The share of a loss's pull on the gap that falls on the 3 of its 27 voxels that join the ends.
  const auto share_on_axis = [&](const auto& loss) {
    backward(loss(gap));
    const Variable pull = gap.take_grad() * volume<double>(in_gap);
    return item(sum_to(pull * volume<double>(on_axis)) / sum_to(pull));
  };
  fmt::print("of the gradient in the gap, the axis gets {:.0f} % from Dice, {:.0f} % from clDice\n",
             100 * share_on_axis(dice), 100 * share_on_axis(cldice));
  expect(share_on_axis(dice) < 0.2, "Dice spreads its pull");
  expect(share_on_axis(cldice) > 0.9, "clDice pulls on the axis");

  // On noise, because a minimum of equal voxels has no derivative.
  check_gradients([](const auto& x) { return soft_skeleton(sigmoid(x[0]), kIterations); },
                  {uniform({1, 5, 5, 5, 1}, 1)});
}
