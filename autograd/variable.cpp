#include "autograd/variable.hpp"

#include <algorithm>
#include <atomic>
#include <map>
#include <utility>

#include "kernels/nn/broadcast.hpp"
#include "kernels/nn/elementwise.hpp"
#include "kernels/runtime/layer_name.hpp"
#include "tensor/error.hpp"

namespace dtunet::autograd {
namespace {

std::atomic<int64_t> nodes_made = 0;
thread_local bool recording = true;

}  // namespace

struct Node {
  Node(std::string_view label, const Tensor& value) : name(label), shape(value.shape()) {}

  std::string name;
  Shape shape;
  /// An op comes after its inputs, so going down by this visits it before them.
  int64_t position = nodes_made++;
  std::vector<std::shared_ptr<Node>> inputs;  // null for those that want no gradient
  Backward backward;                          // none for a parameter
  kernels::LayerName layer = kernels::LayerScope::current();
  bool used_up = false;
  Tensor gradient;
  Tensor home;

  /// Without recursion, or a long chain would overflow the stack.
  ~Node() {
    while (!inputs.empty()) {
      const std::shared_ptr<Node> input = std::move(inputs.back());
      inputs.pop_back();
      if (input.use_count() != 1) continue;
      std::move(input->inputs.begin(), input->inputs.end(), std::back_inserter(inputs));
      input->inputs.clear();
    }
  }

  void add(const Tensor& more) {
    gradient = gradient.defined() ? kernels::add(gradient, more) : more;
  }
};

namespace {

/// The nodes that led to `last`, by position, latest first.
auto nodes_under(const std::shared_ptr<Node>& last) {
  std::map<int64_t, std::shared_ptr<Node>, std::greater<>> tape{{last->position, last}};
  for (const auto& [position, node] : tape) {  // grows as it is walked: inputs come later in it
    if (node->used_up) fail("backward has passed through this result before; compute it again");
    for (const auto& input : node->inputs) {
      if (input) tape.emplace(input->position, input);
    }
  }
  return tape;
}

}  // namespace

Variable Variable::parameter(Tensor value, std::string_view name) {
  Variable variable;
  variable.node_ = std::make_shared<Node>(name, value);
  variable.parameter_ = std::make_shared<Tensor>(std::move(value));
  return variable;
}

Tensor Variable::grad() const { return node_ ? node_->gradient : Tensor(); }

Tensor Variable::take_grad() const { return node_ ? std::exchange(node_->gradient, {}) : Tensor(); }

void Variable::move_into(const Tensor& value, const Tensor& gradient) const {
  if (!parameter_) fail("only a parameter can be optimized, not a constant or an op's result");
  if (node_->home.defined()) fail("{} has an optimizer already", node_->name);
  value.copy_from(*parameter_);
  *parameter_ = value;
  node_->home = gradient;
}

std::vector<Tensor> values_of(const std::vector<Variable>& variables) {
  std::vector<Tensor> values(variables.size());
  std::ranges::transform(variables, values.begin(), &Variable::value);
  return values;
}

Tensor Inputs::space(size_t input, const Tensor& like) const {
  const Node* node = nodes_.at(input).get();
  if (node != nullptr && node->home.defined() && !node->gradient.defined()) return node->home;
  return Tensor::empty(like.shape(), like.dtype(), like.device());
}

void Inputs::add(size_t input, const Tensor& gradient) {
  if (!wants(input) || !gradient.defined()) return;
  Node& node = *nodes_[input];
  if (gradient.shape() != node.shape) {
    fail("a backward gave {}, of shape {}, a gradient of shape {}", node.name,
         to_string(node.shape), to_string(gradient.shape()));
  }
  node.add(gradient);
}

Variable record(std::string_view op, Tensor value, const std::vector<Variable>& inputs,
                Backward backward) {
  Variable result(std::move(value));
  if (!recording || std::ranges::none_of(inputs, &Variable::requires_grad)) return result;
  result.node_ = std::make_shared<Node>(op, result.value_);
  result.node_->backward = std::move(backward);
  for (const Variable& input : inputs) result.node_->inputs.push_back(input.node_);
  return result;
}

void backward(const Variable& loss) {
  const Tensor& value = loss.value();
  if (value.count() != 1)
    fail("backward needs a loss of one element, not {}", to_string(value.shape()));
  if (!loss.requires_grad())
    fail("backward was given a constant: no parameter led to it, or it was made under NoGradient");

  const auto tape = nodes_under(loss.node_);
  const Tensor one = Tensor::empty(value.shape(), value.dtype(), value.device());
  const kernels::LayerScope at_the_loss(loss.node_->layer, kernels::Pass::backward);
  kernels::fill(one, 1);
  loss.node_->add(one);
  for (const auto& [position, node] : tape) {
    if (!node->backward) continue;
    const kernels::LayerScope scope(node->layer, kernels::Pass::backward);
    Inputs inputs(node->inputs);
    const Backward op_backward = std::exchange(node->backward, {});
    // No gradient arrives if every op that used this result left it out.
    if (node->gradient.defined()) op_backward(std::exchange(node->gradient, {}), inputs);
    node->inputs.clear();
    node->used_up = true;
  }
}

std::vector<TapeEntry> tape_of(const Variable& result) {
  if (!result.requires_grad()) return {};
  const auto nodes = nodes_under(result.node_);
  const std::map<int64_t, std::shared_ptr<Node>> earliest_first(nodes.begin(), nodes.end());
  std::vector<TapeEntry> tape;
  std::map<const Node*, size_t> places;
  for (const auto& [position, node] : earliest_first) {
    places[node.get()] = tape.size();
    tape.push_back({node->name, node->shape, {}});
    for (const auto& input : node->inputs) {
      if (input) tape.back().inputs.push_back(places.at(input.get()));
    }
  }
  return tape;
}

NoGrad::NoGrad() : was_recording_(std::exchange(recording, false)) {}

NoGrad::~NoGrad() { recording = was_recording_; }

}  // namespace dtunet::autograd
