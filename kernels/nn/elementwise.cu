#include "kernels/device/for_each.cuh"
#include "kernels/device/formulas.cuh"
#include "kernels/nn/elementwise.hpp"
#include "kernels/runtime/expect.hpp"

namespace dtunet::kernels {
namespace {

template <class From, class To>
struct Convert {
  const From* x;
  To* y;

  DTUNET_HD void operator()(int64_t i) const { y[i] = To(static_cast<Sum<From>>(x[i])); }
};

/// A function of one argument ignores its second, and one of none both.
template <class T, class Function>
struct Map {
  const T* a;
  const T* b;
  T* y;
  Function function;

  DTUNET_HD void operator()(int64_t i) const {
    y[i] = T(function(static_cast<Sum<T>>(a[i]), static_cast<Sum<T>>(b[i])));
  }
};

/// `function` reads the first `operands` of `a` and `b`.
template <class Function>
void map_into(const char* name, int operands, const Tensor& y, const Tensor& a, const Tensor& b,
              Function function) {
  for (const Tensor& x : {a, b})
    expect_tensor(fmt::format("{}'s input", name), x, y.shape(), y.dtype(), y.device());
  with_element(y.dtype(), [&]<class T>(T /*element*/) {
    for_each({name, (operands + 1) * y.bytes()}, y.device(), {y.count()},
             Map<T, Function>{a.data<T>(), b.data<T>(), y.data<T>(), function});
  });
}

template <class Function>
Tensor map(const char* name, int operands, const Tensor& a, const Tensor& b, Function function) {
  Tensor y = Tensor::empty(a.shape(), a.dtype(), a.device());
  map_into(name, operands, y, a, b, function);
  return y;
}

struct Constant {
  double value;
  DTUNET_HD double operator()(double /*a*/, double /*b*/) const { return value; }
};

struct Affine {
  double scale;
  double offset;
  template <class Value>
  DTUNET_HD Value operator()(Value x, Value /*b*/) const {
    return x * static_cast<Value>(scale) + static_cast<Value>(offset);
  }
};

struct Power {
  double exponent;
  template <class Value>
  DTUNET_HD Value operator()(Value x, Value /*b*/) const {
    return std::pow(x, static_cast<Value>(exponent));
  }
};

struct Exp {
  template <class Value>
  DTUNET_HD Value operator()(Value x, Value /*b*/) const {
    return std::exp(x);
  }
};

struct Log {
  template <class Value>
  DTUNET_HD Value operator()(Value x, Value /*b*/) const {
    return std::log(x);
  }
};

struct Tanh {
  template <class Value>
  DTUNET_HD Value operator()(Value x, Value /*b*/) const {
    return std::tanh(x);
  }
};

struct Sigmoid {
  template <class Value>
  DTUNET_HD Value operator()(Value x, Value /*b*/) const {
    return sigmoid(x);
  }
};

struct SigmoidBackward {
  template <class Value>
  DTUNET_HD Value operator()(Value dy, Value y) const {
    return dy * y * (1 - y);
  }
};

/// With `dy` and `x` the same, it is the leaky ReLU itself.
struct Leak {
  float slope;
  template <class Value>
  DTUNET_HD Value operator()(Value dy, Value x) const {
    return x > 0 ? dy : dy * slope;
  }
};

template <class L>
struct AddBiasAndActivate {
  typename L::Element* x;
  const typename L::Element* addend;
  const typename L::Value* bias;
  int64_t channels;
  float slope;

  DTUNET_HD void operator()(int64_t voxel, int64_t group) const {
    const int64_t channel = group * L::kCount;
    const int64_t at = voxel * channels + channel;
    auto values = L::load(x + at);
    if (addend != nullptr) values += L::load(addend + at);
    L::store(x + at, leaky_relu(values + L::Wide::load(bias + channel), slope));
  }
};

}  // namespace

Tensor convert(const Tensor& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  Tensor y = Tensor::empty(x.shape(), dtype, x.device());
  const auto convert_from = [&]<class From>(From /*element*/) {
    with_element(dtype, [&]<class To>(To /*element*/) {
      for_each({"convert", x.bytes() + y.bytes()}, x.device(), {x.count()},
               Convert<From, To>{x.data<From>(), y.data<To>()});
    });
  };
  if (x.dtype() == DType::u8) {
    convert_from(uint8_t{});
  } else if (x.dtype() == DType::f16) {
    convert_from(Float16{});
  } else {
    with_element(x.dtype(), convert_from);
  }
  return y;
}

void fill(const Tensor& x, double value) { map_into("fill", 0, x, x, x, Constant{value}); }

void assign(const Tensor& to, const Tensor& from) {
  map_into("assign", 1, to, from, from, Affine{1, 0});
}

Tensor affine(const Tensor& x, double scale, double offset) {
  return map("affine", 1, x, x, Affine{scale, offset});
}

Tensor power(const Tensor& x, double exponent) { return map("power", 1, x, x, Power{exponent}); }

Tensor exp(const Tensor& x) { return map("exp", 1, x, x, Exp{}); }

Tensor log(const Tensor& x) { return map("log", 1, x, x, Log{}); }

Tensor tanh(const Tensor& x) { return map("tanh", 1, x, x, Tanh{}); }

Tensor sigmoid(const Tensor& x) { return map("sigmoid", 1, x, x, Sigmoid{}); }

Tensor sigmoid_backward(const Tensor& dy, const Tensor& y) {
  return map("sigmoid_backward", 2, dy, y, SigmoidBackward{});
}

Tensor leaky_relu(const Tensor& x, float slope) { return map("leaky_relu", 1, x, x, Leak{slope}); }

Tensor leaky_relu_backward(const Tensor& dy, const Tensor& x, float slope) {
  return map("leaky_relu_backward", 2, dy, x, Leak{slope});
}

void add_bias_and_activate(const Tensor& x, const Tensor& addend, const Tensor& bias, float slope) {
  const int64_t channels = x.size(-1);
  if (addend.defined()) expect_tensor("the addend", addend, x.shape(), x.dtype(), x.device());
  expect_tensor("the bias", bias, {channels}, sum_dtype(x.dtype()), x.device());
  with_lanes(x.dtype(), channels, [&]<class L>(L /*lanes*/) {
    using T = typename L::Element;
    for_each(
        {"bias_activation", 2 * x.bytes() + addend.bytes()}, x.device(),
        {x.count() / channels, channels / L::kCount},
        AddBiasAndActivate<L>{x.data<T>(), addend.data<T>(), bias.data<Sum<T>>(), channels, slope});
  });
}

}  // namespace dtunet::kernels
