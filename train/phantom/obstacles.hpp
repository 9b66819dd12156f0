#pragma once

#include "kernels/vessel/phantom/vec.cuh"
#include "models/modality.hpp"
#include "tensor/tensor.hpp"

namespace dtunet::train {

/// Where in a real patch no small vessel may be painted, as a signed distance in millimetres on a
/// coarser grid, on the host. In CT that is bone and air. In MR, where muscle looks like brain, it
/// is all but the tissue near the patch's own `lumen`.
Tensor obstacle_depth(const Tensor& image, const Tensor& lumen, models::Modality modality,
                      kernels::Vec spacing);

}  // namespace dtunet::train
