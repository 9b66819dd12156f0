#pragma once

#include <functional>
#include <vector>

#include "autograd/variable.hpp"

namespace dtunet::autograd {

/// Any computation from some variables to a result of any shape.
using Function = std::function<Variable(const std::vector<Variable>&)>;

struct GradientCheck {
  /// Short, so that it seldom crosses a kink such as a ReLU's or a maximum's.
  double step = 1e-7;
  /// A gradient may be off by this share of its L2 norm...
  double relative = 1e-5;
  /// ...plus this much an element, or rounding would fail one that is truly zero.
  double absolute = 1e-7;
};

/// Compares what `backward` gives for each argument with central differences, in f64 on the
/// argument's device. Fails, naming the argument and its worst element, where they disagree;
/// otherwise returns the largest difference. It calls `function` twice for every element.
///
/// The arguments stay as they are. A parameter that `function` captures gets a gradient added.
double check_gradients(const Function& function, const std::vector<Tensor>& arguments,
                       const GradientCheck& check = {});

}  // namespace dtunet::autograd
