#pragma once

// All that a network of your own needs. Include it as <dtunet/nn.hpp>.

#include "autograd/autograd.hpp"
#include "kernels/runtime/capture.hpp"
#include "layers/modules.hpp"
#include "layers/optimizer.hpp"
#include "models/state_dict_file.hpp"
#include "tensor/error.hpp"

namespace dtunet::nn {

using namespace autograd;
using namespace layers;
using kernels::Capture;
using models::load_file;
using models::save_file;

}  // namespace dtunet::nn
