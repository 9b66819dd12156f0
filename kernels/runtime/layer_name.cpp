#include "kernels/runtime/layer_name.hpp"

#include <string_view>
#include <utility>

namespace dtunet::kernels {
namespace {

constexpr std::string_view kBackward = " backward";
constexpr std::string_view kSeparator = ": ";

thread_local const LayerScope* innermost = nullptr;

std::string with_pass(std::string layer, Pass pass) {
  if (pass == Pass::backward) layer += kBackward;
  return layer;
}

}  // namespace

LayerScope::LayerScope(LayerName layer, Pass pass)
    : layer_(std::move(layer)), pass_(pass), outer_(std::exchange(innermost, this)) {}

LayerScope::~LayerScope() { innermost = outer_; }

LayerName LayerScope::current() { return innermost == nullptr ? LayerName() : innermost->layer_; }

std::string LayerScope::qualify(std::string kernel) {
  if (innermost == nullptr) return kernel;
  return with_pass(innermost->layer_.text(), innermost->pass_).append(kSeparator).append(kernel);
}

NameParts NameParts::of(std::string name) {
  NameParts parts;
  if (const size_t end = name.rfind(kSeparator); end != std::string::npos) {
    parts.layer = name.substr(0, end);
    name.erase(0, end + kSeparator.size());
  }
  if (parts.layer.ends_with(kBackward)) {
    parts.pass = Pass::backward;
    parts.layer.resize(parts.layer.size() - kBackward.size());
  }
  if (const size_t open = name.rfind(" ("); open != std::string::npos && name.ends_with(')')) {
    parts.engine = name.substr(open + 2, name.size() - open - 3);
    name.resize(open);
  }
  parts.kernel = std::move(name);
  return parts;
}

std::string NameParts::layer_and_pass() const { return with_pass(layer, pass); }

}  // namespace dtunet::kernels
