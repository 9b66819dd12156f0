#pragma once

#include "io/safetensors.hpp"
#include "kernels/nn/elementwise.hpp"
#include "kernels/volume/maps.hpp"
#include "layers/parameters.hpp"
#include "tests/support/support.hpp"
#include "train/sampling/batch.hpp"

// The PyTorch peer's values, from tests/fixtures/make_dtunet_values.py.
namespace dtunet::test {

inline layers::StateDict golden(const std::string& name) {
  return io::read_safetensors(fixture(name + ".safetensors")).tensors;
}

/// With one channel, PyTorch's order and ours are the same in memory.
inline Tensor as_images(const Tensor& ncdhw, DType dtype, Device device) {
  return kernels::convert(ncdhw, dtype)
      .reshape({ncdhw.size(0), ncdhw.size(2), ncdhw.size(3), ncdhw.size(4), 1})
      .to(device);
}

inline train::Batch golden_batch(DType dtype, Device device,
                                 const std::string& network = "dtunet4") {
  const layers::StateDict values = golden(network + ".values");
  const auto above = [&](const std::string& name, float least) {
    return kernels::threshold(as_images(values.at(name), DType::f32, device), least);
  };
  return {as_images(values.at("input"), dtype, device), above("lumen", 0), above("centerline", 0),
          above("lumen", -1), as_images(values.at("input"), DType::f32, device)};
}

}  // namespace dtunet::test
