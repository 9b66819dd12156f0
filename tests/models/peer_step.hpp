#pragma once

#include <cmath>
#include <numeric>

#include "autograd/losses.hpp"
#include "models/network.hpp"
#include "tests/models/golden.hpp"
#include "tests/support/numbers.hpp"

namespace dtunet::test {

/// `network` names the fixtures.
inline void expect_the_peers_step(const std::string& network, DType dtype, Device device,
                                  bool with_gradients) {
  const layers::StateDict want = golden(network + ".values");
  const train::Batch batch = golden_batch(dtype, device, network);
  const layers::StateDict weights = golden(network + ".weights");
  layers::Parameters parameters(weights, dtype, device);
  parameters.training = layers::Parameters::Training{};
  const std::vector<layers::Variable> logits =
      make_network(parameters, models::architecture_of(weights))(batch.image, models::Outputs::all);
  EXPECT_LT(relative_error(logits[0].value(), want.at("train/lumen_logits")), 1e-4);
  EXPECT_LT(relative_error(logits[1].value(), want.at("train/centerline_logits")), 1e-4);
  const layers::Variable loss = autograd::topology_aware_loss(logits[0], logits[1], batch.lumen,
                                                              batch.centerline, batch.region, 0.2);
  EXPECT_LT(relative_error(loss.value(), want.at("loss")), 1e-4);

  backward(loss);
  const auto norm_of = [&](const std::string& name) {
    const std::vector<double> values = values_of(want.at("grad/" + name));
    return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
  };
  for (const auto& [name, tensor] : parameters.state_dict()) {
    SCOPED_TRACE(name);
    if (!parameters.named_parameters().contains(name)) {
      EXPECT_LT(relative_error(tensor, want.at("after/" + name)), 1e-4);
    } else if (!with_gradients) {
      continue;
    } else if (const Tensor gradient = parameters.named_parameters().at(name).take_grad();
               gradient.defined()) {
      EXPECT_LT(relative_error(gradient, want.at("grad/" + name)), 1e-4);
    } else {
      // A bias before a norm gets none, and the peer's is rounding beside the weight's.
      EXPECT_LT(norm_of(name) / norm_of(name.substr(0, name.rfind('.')) + ".weight"), 1e-4);
    }
  }
}

}  // namespace dtunet::test
