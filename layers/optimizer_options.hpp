#pragma once

#include <cstdint>

namespace dtunet::layers {

struct OptimizerOptions {
  enum class Method { adam, sgd };

  Method method = Method::adam;
  double lr = 1e-3;
  double weight_decay = 5e-4;
  double momentum = 0.99;   // Nesterov's, for SGD
  int64_t decay_steps = 0;  // over so many it falls linearly to 0; with 0 it stays
};

}  // namespace dtunet::layers
