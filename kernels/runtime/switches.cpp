#include "kernels/runtime/switches.hpp"

#include <utility>

namespace dtunet::kernels {
namespace {

thread_local Switches current;

}  // namespace

const Switches& switches() { return current; }

SwitchScope::SwitchScope(Switches wanted) : outer_(std::exchange(current, wanted)) {}

SwitchScope::~SwitchScope() { current = outer_; }

}  // namespace dtunet::kernels
