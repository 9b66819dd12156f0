#pragma once

#include <functional>
#include <vector>

#include "layers/parameters.hpp"
#include "models/architecture.hpp"

namespace dtunet::models {

using layers::Variable;

enum class Outputs { first, all };

/// From images [N, D, H, W, 1] to logits of the same shape: the lumen's and then, if there are two
/// and both are asked for, the centerline's.
using Network = std::function<std::vector<Variable>(const Variable& images, Outputs outputs)>;

/// Takes the architecture's weights from `parameters`.
Network make_network(layers::Parameters& parameters, const Architecture& architecture);

/// Read off the tensors, which cannot tell a cascade's `skeleton_input`.
Architecture architecture_of(const layers::StateDict& weights);

/// Fails, naming the sizes, unless the images can be halved three times.
void expect_halvable(const Tensor& images);

}  // namespace dtunet::models
