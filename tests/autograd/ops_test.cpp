// One table of ops drives the finite differences, the fused ops' plain twins, and the comparison of
// types and devices.

#include <algorithm>
#include <cmath>

#include "autograd/autograd.hpp"
#include "kernels/device/random.hpp"
#include "kernels/nn/elementwise.hpp"
#include "kernels/nn/norm.hpp"
#include "kernels/volume/maps.hpp"
#include "tests/support/numbers.hpp"
#include "tests/support/support.hpp"

namespace dtunet::autograd {
namespace {

using kernels::ConvMode;
using test::relative_error;
using Arguments = const std::vector<Variable>&;
using Op = Function;

struct OpCase {
  std::string name;
  std::vector<Shape> activations;
  std::vector<Shape> wide;  // further arguments, in the type of the activations' sums
  Op op;
  Op twin = {};
};

/// Noise that is the same at every call, beside `like`.
Tensor fixed_noise(const Variable& like, uint64_t key) {
  return kernels::random_uniform(like.value().shape(), DType::f32, like.value().device(), key, 0,
                                 1);
}
Tensor label(const Variable& like, uint64_t key, float above = 0.6F) {
  return kernels::threshold(fixed_noise(like, key), above);
}
Tensor region(const Variable& like) { return label(like, 9, 0.2F); }

Variable as_numbers(const Tensor& mask) {
  const std::vector<uint8_t> bytes = mask.to_vector<uint8_t>();
  return Tensor::from(std::vector<double>(bytes.begin(), bytes.end()), mask.shape());
}
Variable nudged(const Variable& x) { return affine(x, 1, 1e-6); }
Variable one_minus(const Variable& x) { return affine(x, -1, 1); }

Variable plain_dice(const Variable& p, const Variable& t) {
  return one_minus(nudged(affine(sum_to(p * t), 2, 0)) / nudged(sum_to(p * p) + sum_to(t * t)));
}

Variable plain_topology_aware(Arguments a) {
  const Variable known = as_numbers(region(a[0]));
  const Variable p = sigmoid(a[0]) * known;
  const Variable q = sigmoid(a[1]) * known;
  const Variable lumen = as_numbers(label(a[0], 1)) * known;
  const Variable line = as_numbers(label(a[0], 2)) * known;
  const Variable precision = nudged(sum_to(lumen * q)) / nudged(sum_to(q));
  const Variable sensitivity = nudged(sum_to(p * line)) / nudged(sum_to(line));
  const Variable cldice =
      one_minus(affine(precision * sensitivity, 2, 0) / (precision + sensitivity));
  return affine(plain_dice(p, lumen) + plain_dice(q, line), 0.7 / 2, 0) + affine(cldice, 0.3, 0);
}

/// With a mean and a variance for each element of `channels`.
Variable plain_norm(Arguments a, const Shape& channels) {
  const double share =
      static_cast<double>(element_count(channels)) / static_cast<double>(a[0].value().count());
  const Variable centred = a[0] - affine(sum_to(a[0], channels), share, 0);
  const Variable variance = affine(sum_to(centred * centred, channels), share, 1e-5);
  return leaky_relu(centred * power(variance, -0.5) * a[1] + a[2], 0.25F);
}

Variable plain_instance_norm(Arguments a) {
  return plain_norm(a, {a[0].value().size(0), 1, 1, 1, a[0].value().size(-1)});
}

Measured measured(const Variable& x) { return {x, kernels::moments_of(x.value())}; }

/// A gate [N, 1, C] broadcasts over [N, D, H, W, C] only if N is 1, so the twins have one sample.
std::vector<OpCase> op_cases(int64_t c, int64_t n) {
  const Shape x{n, 4, 6, 4, c};
  const Shape one{n, 4, 6, 4, 1};
  const Shape gate{n, 1, c};
  std::vector<OpCase> cases{
      {"add", {x, x}, {}, [](Arguments a) { return a[0] + a[1]; }},
      {"broadcast", {{3, 1, c}, {2, 1}}, {}, [](Arguments a) { return a[0] * a[1] + a[1] - a[0]; }},
      {"numbers",
       {{5}},
       {},
       [](Arguments a) { return (1 - 2 * a[0]) / 4 + 3 / (a[0] * 0.5 - 2) + (7 + -a[0]); }},
      {"power", {{5}}, {}, [](Arguments a) { return power(affine(a[0], 1, 2), -1.5); }},
      {"sigmoid", {{9}}, {}, [](Arguments a) { return sigmoid(a[0]); }},
      {"leaky_relu", {{9}}, {}, [](Arguments a) { return leaky_relu(a[0], 0.25F); }},
      {"sum_to", {{2, 3, c}}, {}, [=](Arguments a) { return sum_to(a[0], {2, 1, c}); }},
      {"mean", {{2, 3, c}}, {}, [=](Arguments a) { return mean(a[0], {3, 1}); }},
      {"exp", {{9}}, {}, [](Arguments a) { return exp(a[0]); }},
      {"log", {{9}}, {}, [](Arguments a) { return log(a[0] + 2); }},
      {"tanh",
       {{9}},
       {},
       [](Arguments a) { return tanh(a[0]); },
       [](Arguments a) { return 2 * sigmoid(2 * a[0]) - 1; }},
      {"relu", {{9}}, {}, [](Arguments a) { return relu(a[0]); }},
      {"softmax",
       {},
       {{4, c}},
       [](Arguments a) { return softmax(a[0]); },
       [](Arguments a) { return exp(a[0]) / sum_to(exp(a[0]), {4, 1}); }},
      {"cross_entropy",
       {{9, 2}},
       {},
       [](Arguments a) { return cross_entropy(a[0], label(slice(a[0], 1, 0, 1), 1)); },
       [](Arguments a) {
         const Variable p = sigmoid(slice(a[0], 1, 1, 2) - slice(a[0], 1, 0, 1));
         const Variable t = as_numbers(label(p, 1));
         return -mean(t * log(p) + (1 - t) * log(1 - p));
       }},
      {"matmul",
       {{2, 3, c}, {c, 4}},
       {},
       [](Arguments a) { return matmul(a[0], a[1]); },
       [=](Arguments a) {
         return reshape(sum_to(reshape(a[0], {2, 3, c, 1}) * a[1], {2, 3, 1, 4}), {2, 3, 4});
       }},
      {"permute", {{2, 3, c}}, {}, [](Arguments a) { return permute(a[0], {2, 0, 1}); }},
      {"slice", {{2, 7, c}}, {}, [](Arguments a) { return slice(a[0], 1, 1, 6, 2); }},
      {"pad", {{2, c}}, {}, [](Arguments a) { return pad(a[0], -1, 1, 2); }},
      {"conv3d of 1x3x3 at strides 1, 2, 2",
       {{n, 2, 3, 4, c}},
       {{2, c, 1, 3, 3}, {2}},
       [](Arguments a) { return conv3d(a[0], a[1], a[2], {1, 2, 2}); }},
      {"conv3d of 1x1x1",
       {{n, 2, 3, 2, c}},
       {{3, c, 1, 1, 1}, {3}},
       [](Arguments a) { return conv3d(a[0], a[1], a[2], {2, 1, 1}); }},
      {"conv_transpose3d of 1x2x2",
       {{n, 2, 3, 2, c}},
       {{c, 3, 1, 2, 2}, {3}},
       [](Arguments a) { return conv_transpose3d(a[0], a[1], a[2], {1, 2, 2}); }},
      {"concatenate", {{3, 2}, {3, c}}, {}, [](Arguments a) { return concatenate(a[0], a[1]); }},
      {"linear", {}, {{n, 2, c}, {5, c, 1, 1, 1}}, [](Arguments a) { return linear(a[0], a[1]); }},
      {"max_pool", {x}, {}, [](Arguments a) { return max_pool(a[0]); }},
      {"global_pool", {x}, {}, [](Arguments a) { return global_pool(a[0]); }},
      {"channel_pool",
       {x},
       {gate},
       [](Arguments a) { return channel_pool(a[0], a[1]); },
       [](Arguments a) { return channel_pool(a[0] * a[1], kernels::affine(a[1].value(), 0, 1)); }},
      {"cbam_gate",
       {x, x},
       {gate, one},
       [](Arguments a) { return cbam_gate(a[0], a[2], a[3], a[1], 0.25F); },
       [](Arguments a) { return leaky_relu(a[0] + a[0] * a[2] * a[3], 0.25F) + a[1]; }},
      {"batch_norm",
       {x},
       {{c}, {c}},
       [](Arguments a) {
         return batch_norm(a[0], {a[1], a[2], a[1].value().clone(), a[1].value().clone()}, 0.25F);
       },
       [=](Arguments a) { return plain_norm(a, {c}); }},
      {"instance_norm",
       {{2, 2, 3, 4, c}},
       {{c}, {c}},
       [](Arguments a) { return instance_norm(measured(a[0]), {a[1], a[2]}, 0.25F); },
       plain_instance_norm},
      {"instance_norm_and_project",
       {{2, 2, 3, 4, c}},
       {{c}, {c}, {1, c, 1, 1, 1}, {1}},
       [](Arguments a) {
         return instance_norm_and_project(measured(a[0]), {a[1], a[2]}, 0.25F, a[3], a[4]);
       },
       [](Arguments a) { return linear(plain_instance_norm(a), a[3]) + a[4]; }},
      {"dice_loss",
       {one},
       {},
       [](Arguments a) { return dice_loss(a[0], label(a[0], 1), region(a[0])); },
       [](Arguments a) {
         const Variable known = as_numbers(region(a[0]));
         return plain_dice(sigmoid(a[0]) * known, as_numbers(label(a[0], 1)) * known);
       }},
      {"topology_aware_loss",
       {one, one},
       {},
       [](Arguments a) {
         return topology_aware_loss(a[0], a[1], label(a[0], 1), label(a[0], 2), region(a[0]), 0.3);
       },
       plain_topology_aware},
      {"sigmoid_mse_loss",
       {one},
       {},
       [](Arguments a) { return sigmoid_mse_loss(a[0], fixed_noise(a[0], 1), region(a[0])); },
       [](Arguments a) {
         const Variable known = as_numbers(region(a[0]));
         const Variable error = sigmoid(a[0]) - kernels::convert(fixed_noise(a[0], 1), DType::f64);
         return sum_to(error * error * known) / sum_to(known);
       }}};
  for (const ConvMode mode : {ConvMode::stride1, ConvMode::transposed}) {
    const bool same = mode == ConvMode::stride1;
    cases.push_back(
        {same ? "conv3d" : "conv3d transposed",
         {{n, 2, 3, 2, c}, {n, 2, 3, 2, 2}},
         {same ? Shape{3, c + 2, 3, 3, 3} : Shape{c + 2, 3, 3, 3, 3}, {3}},
         [=](Arguments a) { return conv3d({a[0], a[1]}, a[2], a[3], mode); },
         [=](Arguments a) { return conv3d({concatenate(a[0], a[1])}, a[2], {}, mode) + a[3]; }});
  }
  return cases;
}

/// In f64. The activations' values are exact in `exact_in`, so that no maximum or sign moves there.
std::vector<Tensor> arguments_of(const OpCase& op, DType exact_in = DType::f64) {
  std::vector<Tensor> arguments;
  const auto noise = [&](const Shape& shape, DType dtype) {
    const uint64_t key = kernels::random_key(arguments.size(), op.name);
    return kernels::convert(kernels::random_uniform(shape, dtype, Device::cpu(), key, -1, 1),
                            DType::f64);
  };
  for (const Shape& shape : op.activations) arguments.push_back(noise(shape, exact_in));
  for (const Shape& shape : op.wide) arguments.push_back(noise(shape, DType::f32));
  return arguments;
}

/// One number that depends on every element of a result.
Variable probe(const Variable& y) {
  const Tensor weights =
      kernels::convert(kernels::convert(fixed_noise(y, 7), DType::bf16), y.value().dtype());
  return sum_to(y * weights);
}

/// The result, and then each argument's gradient.
std::vector<Tensor> evaluate(const Op& op, const std::vector<Tensor>& arguments) {
  std::vector<Variable> parameters(arguments.size());
  std::ranges::transform(arguments, parameters.begin(),
                         [](const Tensor& x) { return Variable::parameter(x); });
  const Variable y = op(parameters);
  backward(probe(y));
  std::vector<Tensor> results{y.value()};
  for (const Variable& parameter : parameters) results.push_back(parameter.take_grad());
  return results;
}

void expect_close(const std::vector<Tensor>& got, const std::vector<Tensor>& want, double bound) {
  for (size_t i = 0; i < want.size(); ++i) {
    EXPECT_EQ(got.at(i).shape(), want[i].shape());
    EXPECT_LT(relative_error(got[i], want[i]), bound)
        << (i == 0 ? "result" : "gradient") << ' ' << i;
  }
}

TEST(Ops, GradientsMatchFiniteDifferences) {
  for (const int64_t channels : {3, 8}) {
    for (const OpCase& op : op_cases(channels, 2)) {
      EXPECT_NO_THROW(check_gradients(op.op, arguments_of(op), {.relative = 1e-5, .absolute = 0}))
          << op.name;
    }
  }
}

TEST(Ops, FusedOnesEqualTheirPlainTwins) {
  for (const int64_t channels : {3, 16}) {
    for (const OpCase& op : op_cases(channels, 1)) {
      SCOPED_TRACE(op.name);
      if (op.twin)
        expect_close(evaluate(op.op, arguments_of(op)), evaluate(op.twin, arguments_of(op)), 1e-12);
    }
  }
}

class OpsOnDevice : public test::OnEachDevice {};

TEST_P(OpsOnDevice, AgreeWithF64OnTheCpu) {
  // 264 channels are more than one block of the GPU's reduction takes.
  for (const int64_t channels : {3, 24, 264}) {
    for (const OpCase& op : op_cases(channels, 3)) {
      for (const DType dtype : {DType::f32, DType::bf16}) {
        SCOPED_TRACE(op.name + " " + std::to_string(channels) + " " + std::string(name_of(dtype)));
        std::vector<Tensor> arguments = arguments_of(op, dtype);
        const std::vector<Tensor> want = evaluate(op.op, arguments);
        for (size_t i = 0; i < arguments.size(); ++i) {
          arguments[i] =
              kernels::convert(arguments[i], i < op.activations.size() ? dtype : DType::f32)
                  .to(device());
        }
        expect_close(evaluate(op.op, arguments), want, dtype == DType::f32 ? 1e-4 : 3e-2);
      }
    }
  }
}

TEST_P(OpsOnDevice, TheFirstOfEqualMaximaGetsTheGradient) {
  const auto gradient = [](const Op& op, const Shape& shape) {
    const Variable x =
        Variable::parameter(Tensor::from<float>({0, 0, 5, 0, 5, 5, 0, 0}, shape, device()));
    backward(sum_to(op({x})));
    return x.take_grad().to_vector<float>();
  };
  const std::vector<float> with_mean{0.125, 0.125, 1.125, 0.125, 0.125, 0.125, 0.125, 0.125};
  const Tensor ones = Tensor::from(std::vector<float>(8, 1), {1, 1, 8}, device());
  EXPECT_EQ(gradient([](Arguments a) { return max_pool(a[0]); }, {1, 2, 2, 2, 1}),
            (std::vector<float>{0, 0, 1, 0, 0, 0, 0, 0}));
  EXPECT_EQ(gradient([](Arguments a) { return global_pool(a[0]); }, {1, 2, 2, 2, 1}), with_mean);
  EXPECT_EQ(gradient([&](Arguments a) { return channel_pool(a[0], ones); }, {1, 1, 1, 1, 8}),
            with_mean);
}

TEST_P(OpsOnDevice, LossesAreFiniteOnAnEmptyLabelOrRegion) {
  for (const double logit : {-200.0, 0.0, 200.0}) {
    const Tensor x = kernels::affine(test::noise({1, 2, 2, 2, 1}, DType::f32, device()), 1, logit);
    const Tensor none = label(x, 1, 2);
    for (const Tensor& known : {none, label(x, 1, -1)}) {
      const Op all = [&](Arguments a) {
        return topology_aware_loss(a[0], a[0], none, none, known, 0.2) +
               dice_loss(a[0], none, known) + sigmoid_mse_loss(a[0], fixed_noise(x, 1), known);
      };
      for (const Tensor& result : evaluate(all, {x})) {
        for (const double value : test::values_of(result))
          EXPECT_TRUE(std::isfinite(value)) << logit;
      }
    }
  }
}

DTUNET_ON_EACH_DEVICE(OpsOnDevice);

}  // namespace
}  // namespace dtunet::autograd
