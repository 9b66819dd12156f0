#pragma once

#include "tensor/tensor.hpp"
#include "vessel/graph/graph.hpp"

namespace dtunet::vessel {

struct GraphOptions {
  bool bridge_gaps = false;

  bool operator==(const GraphOptions&) const = default;
};

/// u8 `lumen` on `grid`, on either device. `centerline` is its skeleton if the caller has one, else
/// absent. `probability` is the network's f32 output on the same grid, or absent; only bridging
/// reads it. `thinned` spares work: the parallel skeleton of `centerline`, or else of `lumen`.
Graph build_graph(const Tensor& lumen, const Tensor& centerline, const Tensor& probability,
                  const io::Grid& grid, const GraphOptions& options = {},
                  const Tensor& thinned = {});

/// The smooth pieces of an annotated centerline mask, with no pruning and no radii. A lone voxel is
/// a piece of one point.
std::vector<io::Polyline> trace_centerline(const Tensor& centerline, const io::Grid& grid);

}  // namespace dtunet::vessel
