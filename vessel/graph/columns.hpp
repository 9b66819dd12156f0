#pragma once

#include <span>
#include <string_view>
#include <variant>

#include "vessel/graph/graph.hpp"

// What every file says of a branch, under one set of names.
namespace dtunet::vessel {

/// The first is for a measure that a branch does not have.
using Cell = std::variant<std::monostate, int64_t, double, bool, std::string_view>;

struct BranchColumn {
  enum class Type { whole, real, flag, text };

  const char* name;
  Type type;
  Cell (*of)(const Graph& graph, size_t branch);
};

std::span<const BranchColumn> branch_columns();

}  // namespace dtunet::vessel
