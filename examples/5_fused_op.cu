// A fused op, written once for both devices: y = leaky_relu(x + x * gate), as in attention.
//
//   5_fused_op [cpu|cuda]

#include <algorithm>
#include <chrono>

#include "autograd/autograd.hpp"
#include "expect.hpp"
#include "kernels/device/for_each.cuh"
#include "kernels/device/formulas.cuh"
#include "kernels/runtime/capture.hpp"
#include "kernels/runtime/expect.hpp"
#include "kernels/runtime/layer_name.hpp"

using namespace dtunet;
using namespace dtunet::autograd;

constexpr float kSlope = 0.25F;

Variable plain_gated(const Variable& x, const Variable& gate) {
  return leaky_relu(x + x * gate, kSlope);
}

template <class T>
struct Gated {
  const T *x, *gate;
  T* y;

  DTUNET_HD void operator()(int64_t i) const {
    y[i] = T(kernels::leaky_relu(x[i] * (1 + gate[i]), kSlope));
  }
};

template <class T>
struct GatedBackward {
  const T *dy, *x, *gate;
  T *dx, *dgate;

  DTUNET_HD void operator()(int64_t i) const {
    const Sum<T> value = x[i], factor = 1 + gate[i];
    const Sum<T> through_relu = dy[i] * (value * factor > 0 ? 1 : kSlope);
    dx[i] = T(through_relu * factor);
    dgate[i] = T(through_relu * value);
  }
};

Tensor empty_like(const Tensor& x) { return Tensor::empty(x.shape(), x.dtype(), x.device()); }

Tensor gated_forward(const Tensor& x, const Tensor& gate) {
  kernels::expect_tensor("the gate", gate, x.shape(), x.dtype(), x.device());
  Tensor y = empty_like(x);
  kernels::with_element(x.dtype(), [&]<class T>(T /*element*/) {
    kernels::for_each({"gated", 3 * x.bytes()}, x.device(), {x.count()},
                      Gated<T>{x.data<T>(), gate.data<T>(), y.data<T>()});
  });
  return y;
}

std::pair<Tensor, Tensor> gated_backward(const Tensor& dy, const Tensor& x, const Tensor& gate) {
  const Tensor dx = empty_like(x);
  const Tensor dgate = empty_like(x);
  kernels::with_element(x.dtype(), [&]<class T>(T /*element*/) {
    kernels::for_each(
        {"gated_backward", 5 * x.bytes()}, x.device(), {x.count()},
        GatedBackward<T>{dy.data<T>(), x.data<T>(), gate.data<T>(), dx.data<T>(), dgate.data<T>()});
  });
  return {dx, dgate};
}

Variable gated(const Variable& x, const Variable& gate) {
  return record("gated", gated_forward(x.value(), gate.value()), {x, gate},
                [input = x.value(), gates = gate.value()](const Tensor& dy, Inputs& inputs) {
                  const auto [dx, dgate] = gated_backward(dy, input, gates);
                  inputs.add(0, dx);
                  inputs.add(1, dgate);
                });
}

/// An op's result and both gradients, given the gradient `dy` of the result.
std::vector<Tensor> both_ways(const auto& op, const Tensor& x, const Tensor& gate,
                              const Tensor& dy) {
  const Variable first = Variable::parameter(x);
  const Variable second = Variable::parameter(gate);
  const Variable y = op(first, second);
  backward(y, dy);
  return {y.value(), first.grad(), second.grad()};
}

/// Prints what forward and backward cost together, and returns their number of kernels.
size_t measure(std::string_view name, const auto& op, Device device) {
  const Tensor x = uniform({1, 64, 64, 64, 8}, 1, DType::f32, device);
  const Tensor gate = uniform(x.shape(), 2, DType::f32, device);
  const Tensor dy = uniform(x.shape(), 3, DType::f32, device);
  kernels::Capture step(device, [&] { return both_ways(op, x, gate, dy)[0]; });
  std::chrono::duration<double, std::milli> best = std::chrono::hours(1);
  for (int run = 0; run < 5; ++run) {
    device.synchronize();
    const auto start = std::chrono::steady_clock::now();
    step.replay();
    device.synchronize();
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  fmt::print("{} takes {:.3f} ms on {}:", name, best.count(), device.name());
  for (const kernels::Launch& launch : step.launches())
    fmt::print(" {}", kernels::NameParts::of(launch.info.name).kernel);
  fmt::print("\n");
  return step.launches().size();
}

int main(int argc, char** argv) {
  const Device device = Device::parse(argc > 1 ? argv[1] : "auto");
  const auto noise = [&](uint64_t seed, DType dtype) {
    return uniform({4, 9}, seed, dtype, device);
  };

  check_gradients([](const auto& x) { return gated(x[0], x[1]); },
                  {noise(1, DType::f64), noise(2, DType::f64)});

  for (const auto& [dtype, rounding] :
       {std::pair{DType::f64, 1e-14}, {DType::f32, 1e-6}, {DType::bf16, 2e-2}}) {
    const Tensor x = noise(1, dtype), gate = noise(2, dtype), dy = noise(3, dtype);
    const std::vector<Tensor> fused = both_ways(gated, x, gate, dy);
    const std::vector<Tensor> plain = both_ways(plain_gated, x, gate, dy);
    for (size_t i = 0; i < fused.size(); ++i)
      expect(largest_difference(fused[i], plain[i]) < rounding, "the op equals its twin");
  }

  const size_t before = measure("plain", plain_gated, device);
  const size_t after = measure("fused", gated, device);
  expect(after < before, "fusion saves kernels");
}
