#pragma once

#include "autograd/variable.hpp"

// Pooling and attention. kernels/nn/pool.hpp and attention.hpp say what each computes.
namespace dtunet::autograd {

Variable max_pool(const Variable& x);
Variable global_pool(const Variable& x);
Variable channel_pool(const Variable& x, const Variable& gate);
Variable cbam_gate(const Variable& x, const Variable& gate, const Variable& spatial_gate,
                   const Variable& residual, float slope);

}  // namespace dtunet::autograd
