#pragma once

// Reverse-mode differentiation. An op computes its result at once and `record`s a function that
// turns the result's gradient into its inputs'. `backward` calls those functions, latest first.

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tensor/tensor.hpp"

namespace dtunet::autograd {

struct Node;
struct TapeEntry;
class Inputs;

/// Given the gradient of an op's result, adds those of its inputs. It captures the tensors that it
/// needs, never Variables, and they are freed as soon as it has run.
using Backward = std::function<void(const Tensor& gradient, Inputs& inputs)>;

/// A tensor and, if a gradient is wanted of it, its place on the tape. The tape does not hold the
/// tensor, so a result that no backward captured dies with its last Variable.
class Variable {
 public:
  Variable() = default;
  /// A constant.
  Variable(Tensor value) : value_(std::move(value)) {}

  /// A variable whose gradient `backward` leaves for the caller. The name labels it on the tape.
  static Variable parameter(Tensor value, std::string_view name = "parameter");

  const Tensor& value() const { return parameter_ ? *parameter_ : value_; }
  bool requires_grad() const { return node_ != nullptr; }

  /// Of a parameter: the sum over all `backward` calls since it was last taken, or no tensor.
  Tensor grad() const;
  /// The same, and the next sum starts from nothing.
  Tensor take_grad() const;

  /// Of a parameter, for an optimizer that keeps all of them in one buffer: every copy of this
  /// Variable has its value in `value` from now on, and ops write its gradient to `gradient`.
  void move_into(const Tensor& value, const Tensor& gradient) const;

 private:
  friend Variable record(std::string_view op, Tensor value, const std::vector<Variable>& inputs,
                         Backward backward);
  friend void backward(const Variable& loss);
  friend std::vector<TapeEntry> tape_of(const Variable& result);

  Tensor value_;
  std::shared_ptr<Tensor> parameter_;  // in place of that, and shared by all copies
  std::shared_ptr<Node> node_;
};

std::vector<Tensor> values_of(const std::vector<Variable>& variables);

/// An op's inputs as its backward sees them, in the order that they were recorded.
class Inputs {
 public:
  explicit Inputs(const std::vector<std::shared_ptr<Node>>& nodes) : nodes_(nodes) {}

  /// False for a constant or a frozen parameter, whose gradient need not be computed.
  bool wants(size_t input) const { return nodes_.at(input) != nullptr; }

  /// Memory like `like` in which to compute the input's gradient before adding it.
  Tensor space(size_t input, const Tensor& like) const;

  /// An input that was used several times gets the sum. One that wants none ignores it. Fails
  /// unless the gradient has the input's shape.
  void add(size_t input, const Tensor& gradient);

 private:
  const std::vector<std::shared_ptr<Node>>& nodes_;
};

/// The result of the op named `op`. It is a constant if all inputs are, or inside a NoGrad
/// scope.
Variable record(std::string_view op, Tensor value, const std::vector<Variable>& inputs,
                Backward backward);

/// Gives every parameter under `loss`, which has one element, its gradient. This uses the tape up:
/// a second call that reaches any of it fails, and changes nothing.
void backward(const Variable& loss);

/// A parameter or an op's result. Constants are not on the tape.
struct TapeEntry {
  std::string name;
  Shape shape;
  std::vector<size_t> inputs;  // earlier entries; none for a parameter
};

/// What led to `result`, in the order that it was made. Ask before `backward` has used it up.
std::vector<TapeEntry> tape_of(const Variable& result);

/// While it lives, this thread records nothing.
class NoGrad {
 public:
  NoGrad();
  ~NoGrad();
  NoGrad(const NoGrad&) = delete;
  NoGrad& operator=(const NoGrad&) = delete;

 private:
  bool was_recording_;
};

}  // namespace dtunet::autograd
