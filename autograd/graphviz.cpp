#include "autograd/graphviz.hpp"

#include <fmt/core.h>

namespace dtunet::autograd {
namespace {

/// In a quoted label, Graphviz reads both backslash escapes and HTML entities.
std::string escaped(std::string_view name) {
  std::string label;
  for (const char c : name) {
    if (c == '"' || c == '\\') label += '\\';
    label += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    if (c == '&') label += "amp;";
  }
  return label;
}

}  // namespace

std::string to_dot(const Variable& result) {
  const std::vector<TapeEntry> tape = tape_of(result);
  std::string dot = "digraph tape {\n  rankdir=LR;\n";
  for (size_t i = 0; i < tape.size(); ++i) {
    const TapeEntry& entry = tape[i];
    dot += fmt::format("  {} [shape={}, label=\"{}\\n{}\"];\n", i,
                       entry.inputs.empty() ? "oval" : "box", escaped(entry.name),
                       to_string(entry.shape));
    for (const size_t input : entry.inputs) dot += fmt::format("  {} -> {};\n", input, i);
  }
  return dot + "}\n";
}

}  // namespace dtunet::autograd
