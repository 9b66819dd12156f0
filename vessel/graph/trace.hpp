#pragma once

#include "tensor/tensor.hpp"
#include "vessel/graph/graph.hpp"

namespace dtunet::vessel::tracing {

/// The graph of a thin u8 skeleton. Paths step from voxel to voxel, and nothing is measured.
Graph trace(const Tensor& skeleton, const io::Grid& grid);

}  // namespace dtunet::vessel::tracing
