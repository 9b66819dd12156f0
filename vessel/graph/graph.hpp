#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/centerlines/polyline.hpp"

// A vessel tree with its loops, measured in RAS millimetres. docs/graph.md defines each measure.
namespace dtunet::vessel {

/// An end, a junction, or the one point at which a ring is cut open.
struct Node {
  io::Point position{};
  double radius_mm = 0;
  int degree = 0;  // a branch from the node to itself counts twice
  int component = 0;
};

struct BranchEnd {
  size_t node = 0;
  /// At a junction, the angle to the branch that this one continues most nearly; 0 is straight on.
  std::optional<double> angle_degrees{};
};

struct Branch {
  BranchEnd from;
  BranchEnd to;
  /// Smooth and between voxels, from one node's position to the other's, with a radius a point.
  io::Polyline path;

  double length_mm = 0;
  double radius_mm = 0;  // the mean along the path
  double least_radius_mm = 0;
  double greatest_radius_mm = 0;
  std::optional<double> tortuosity{};  // length over the distance of its ends; absent for a ring

  bool cut_by_border = false;
  bool too_thin = false;  // for its radius to be measured
  bool bridged = false;   // part of it crosses a gap in the lumen

  std::string territory{};  // empty without an atlas, and outside its territories
};

struct Graph {
  std::vector<Node> nodes;
  std::vector<Branch> branches;
};

}  // namespace dtunet::vessel
