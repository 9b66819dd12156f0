#include "python/native/results.hpp"

#include <algorithm>
#include <vector>

#include <nanobind/ndarray.h>

namespace dtunet::python {
namespace {

/// A new array of `count` values, which `fill` writes.
template <class T, class Fill>
nb::object array(size_t count, Fill fill) {
  T* const values = new T[count];
  const nb::capsule owner(values, [](void* memory) noexcept { delete[] static_cast<T*>(memory); });
  fill(values);
  return nb::ndarray<nb::numpy, T>(values, {count}, owner).cast();
}

template <class T, class Row, class Field>
nb::object column(const std::vector<Row>& rows, Field field) {
  return array<T>(rows.size(), [&](T* values) { std::ranges::transform(rows, values, field); });
}

template <class Row, class Handle>
std::vector<Row> rows_of(const Handle* handle, int64_t count,
                         dtunet_status (*get)(const Handle*, int64_t, Row*)) {
  std::vector<Row> rows(count, defaults<Row>());
  for (int64_t i = 0; i < count; ++i) check(get(handle, i, &rows[i]));
  return rows;
}

nb::dict to_python(const dtunet_totals& totals) {
  nb::dict result;
  result["branches"] = totals.branches;
  result["junctions"] = totals.junctions;
  result["ends"] = totals.ends;
  result["components"] = totals.components;
  result["loops"] = totals.loops;
  result["bridged"] = totals.bridged;
  result["length_mm"] = totals.length_mm;
  result["mean_radius_mm"] = totals.mean_radius_mm;
  return result;
}

nb::dict to_python(const std::vector<dtunet_node>& nodes) {
  nb::dict table;
  table["component"] = column<int64_t>(nodes, &dtunet_node::component);
  table["degree"] = column<int64_t>(nodes, &dtunet_node::degree);
  table["x_mm"] = column<double>(nodes, [](const dtunet_node& node) { return node.position[0]; });
  table["y_mm"] = column<double>(nodes, [](const dtunet_node& node) { return node.position[1]; });
  table["z_mm"] = column<double>(nodes, [](const dtunet_node& node) { return node.position[2]; });
  table["radius_mm"] = column<double>(nodes, &dtunet_node::radius_mm);
  return table;
}

nb::dict to_python(const std::vector<dtunet_branch>& branches) {
  nb::dict table;
  table["component"] = column<int64_t>(branches, &dtunet_branch::component);
  table["from_node"] = column<int64_t>(branches, &dtunet_branch::from_node);
  table["to_node"] = column<int64_t>(branches, &dtunet_branch::to_node);
  table["length_mm"] = column<double>(branches, &dtunet_branch::length_mm);
  table["radius_mm"] = column<double>(branches, &dtunet_branch::radius_mm);
  table["least_radius_mm"] = column<double>(branches, &dtunet_branch::least_radius_mm);
  table["greatest_radius_mm"] = column<double>(branches, &dtunet_branch::greatest_radius_mm);
  table["tortuosity"] = column<double>(branches, &dtunet_branch::tortuosity);
  table["from_angle_degrees"] = column<double>(branches, &dtunet_branch::from_angle_degrees);
  table["to_angle_degrees"] = column<double>(branches, &dtunet_branch::to_angle_degrees);
  table["cut_by_border"] = column<bool>(branches, &dtunet_branch::cut_by_border);
  table["too_thin"] = column<bool>(branches, &dtunet_branch::too_thin);
  table["bridged"] = column<bool>(branches, &dtunet_branch::bridged);
  return table;
}

/// The `width` values that `field` has for each point, of one branch after another.
nb::object along(const std::vector<dtunet_branch>& branches, int64_t points,
                 const double* dtunet_branch::* field, int64_t width) {
  return array<double>(points * width, [&](double* next) {
    for (const dtunet_branch& branch : branches) {
      next = std::copy_n(branch.*field, branch.point_count * width, next);
    }
  });
}

}  // namespace

nb::dict to_python(const dtunet_summary& summary) {
  nb::dict result;
  result["modality"] = summary.modality;
  result["mask"] = summary.mask;
  result["resampled"] = summary.resampled != 0;
  result["windows"] = summary.windows;
  result["skipped_windows"] = summary.skipped_windows;
  result["components"] = summary.components;
  result["lumen_voxels"] = summary.lumen_voxels;
  result["centerline_voxels"] = summary.centerline_voxels;
  result["lumen_mm3"] = summary.lumen_mm3;
  return result;
}

nb::dict to_python(const dtunet_graph* graph) {
  auto totals = defaults<dtunet_totals>();
  check(dtunet_graph_totals(graph, &totals));
  const std::vector<dtunet_branch> branches = rows_of(graph, totals.branches, dtunet_graph_branch);
  nb::dict result;
  result["totals"] = to_python(totals);
  result["nodes"] = to_python(rows_of(graph, totals.nodes, dtunet_graph_node));
  result["branches"] = to_python(branches);
  result["point_counts"] = column<int64_t>(branches, &dtunet_branch::point_count);
  result["points"] = along(branches, totals.points, &dtunet_branch::points, 3);
  result["radii_mm"] = along(branches, totals.points, &dtunet_branch::radii_mm, 1);
  return result;
}

nb::dict to_python(const dtunet_scores* scores) {
  nb::dict groups;
  for (const auto& score : rows_of(scores, dtunet_scores_count(scores), dtunet_scores_get)) {
    if (!groups.contains(score.group)) groups[score.group] = nb::dict();
    groups[score.group][score.name] = score.value;
  }
  return groups;
}

}  // namespace dtunet::python
