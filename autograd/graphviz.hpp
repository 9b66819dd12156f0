#pragma once

#include <string>

#include "autograd/variable.hpp"

namespace dtunet::autograd {

/// `tape_of(result)` as a graph for `dot -Tsvg`: parameters in ovals and ops in boxes, each with
/// its name and shape, and an arrow for every use.
std::string to_dot(const Variable& result);

}  // namespace dtunet::autograd
