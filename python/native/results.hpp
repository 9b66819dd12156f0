#pragma once

#include "python/native/call.hpp"

// The C API's results as dictionaries and NumPy arrays that own their memory.
namespace dtunet::python {

nb::dict to_python(const dtunet_summary& summary);

/// `totals`, the columns of `nodes` and of `branches`, and all branches' `points` and `radii_mm`
/// one after another, with their `point_counts`.
nb::dict to_python(const dtunet_graph* graph);

/// By group, then by name.
nb::dict to_python(const dtunet_scores* scores);

}  // namespace dtunet::python
