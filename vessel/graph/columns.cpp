#include "vessel/graph/columns.hpp"

namespace dtunet::vessel {
namespace {

Cell cell_of(const std::optional<double>& value) { return value ? Cell(*value) : Cell(); }
Cell cell_of(const auto& value) { return value; }

template <auto Member>
Cell member(const Graph& graph, size_t branch) {
  return cell_of(graph.branches[branch].*Member);
}

template <BranchEnd Branch::* End>
Cell node(const Graph& graph, size_t branch) {
  return static_cast<int64_t>((graph.branches[branch].*End).node);
}

template <BranchEnd Branch::* End>
Cell angle(const Graph& graph, size_t branch) {
  return cell_of((graph.branches[branch].*End).angle_degrees);
}

template <BranchEnd Branch::* End, int Axis>
Cell place(const Graph& graph, size_t branch) {
  return graph.nodes[(graph.branches[branch].*End).node].position[Axis];
}

Cell number(const Graph& /*graph*/, size_t branch) { return static_cast<int64_t>(branch); }

Cell component(const Graph& graph, size_t branch) {
  return int64_t{graph.nodes[graph.branches[branch].from.node].component};
}

using enum BranchColumn::Type;

constexpr BranchColumn kColumns[] = {
    {"branch", whole, number},
    {"component", whole, component},
    {"from_node", whole, node<&Branch::from>},
    {"to_node", whole, node<&Branch::to>},
    {"length_mm", real, member<&Branch::length_mm>},
    {"radius_mm", real, member<&Branch::radius_mm>},
    {"least_radius_mm", real, member<&Branch::least_radius_mm>},
    {"greatest_radius_mm", real, member<&Branch::greatest_radius_mm>},
    {"tortuosity", real, member<&Branch::tortuosity>},
    {"from_angle_degrees", real, angle<&Branch::from>},
    {"to_angle_degrees", real, angle<&Branch::to>},
    {"cut_by_border", flag, member<&Branch::cut_by_border>},
    {"too_thin", flag, member<&Branch::too_thin>},
    {"bridged", flag, member<&Branch::bridged>},
    {"territory", text, member<&Branch::territory>},
    {"from_x_mm", real, place<&Branch::from, 0>},
    {"from_y_mm", real, place<&Branch::from, 1>},
    {"from_z_mm", real, place<&Branch::from, 2>},
    {"to_x_mm", real, place<&Branch::to, 0>},
    {"to_y_mm", real, place<&Branch::to, 1>},
    {"to_z_mm", real, place<&Branch::to, 2>}};

}  // namespace

std::span<const BranchColumn> branch_columns() { return kColumns; }

}  // namespace dtunet::vessel
