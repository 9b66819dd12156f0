#include "kernels/nn/norm.cuh"

namespace dtunet::kernels {
namespace {

/// The gradient of x is `g * carry + x * pull + push`, with g from `Upstream`.
enum Correction { kCarry, kPull, kPush, kCorrections };

/// The gradient before the leaky ReLU. If `Projected`, a voxel's channels share one dy, and the
/// head's weight, a factor a channel, is left to the corrections.
template <class L, bool Projected>
struct Upstream {
  NormInput<L> input;
  const typename L::Element* dy;

  /// The activation is not stored, since its sign follows from x.
  DTUNET_HD auto operator()(int64_t n, int64_t voxel, int64_t channel) const {
    const auto after = Projected ? L::Values::all(dy[n * input.rows.voxels + voxel])
                                 : L::load(dy + input.rows.offset(n, voxel) + channel);
    return through_leaky_relu(after, input.normalized(n, voxel, channel), input.slope);
  }
};

template <class L, bool Projected>
struct GradientSums : Reduction<L, 2> {
  Upstream<L, Projected> upstream;

  DTUNET_HD typename GradientSums::Terms operator()(int64_t n, int64_t voxel,
                                                    int64_t channel) const {
    const auto g = upstream(n, voxel, channel);
    const NormInput<L>& input = upstream.input;
    return {g, g * (input.at(n, voxel, channel) - input.row(kMean, n, channel))};
  }
};

/// Norm backward: the mean and the variance depend on x, which adds two terms to dx.
template <class Value>
struct FindCorrections {
  Pieces<Reduction<Lanes<Value, 1>, 2>> sums;
  const Value* statistics;
  const Value* head_weight;  // this and the next three may be null
  Value* d_gamma;
  Value* d_beta;
  Value* d_head_weight;
  Value* corrections;
  int64_t samples;
  double count;
  int process_group;

  DTUNET_HD void operator()(int64_t c) const {
    const double weight = head_weight == nullptr ? 1 : head_weight[c];
    double all_gamma = 0;
    double all_beta = 0;
    double all_weight = 0;
    for (int64_t n = 0; n < samples; ++n) {
      const auto statistic = [&](Statistic which) -> double {
        return statistics[(n * kStatistics + which) * sums.channels + c];
      };
      const double plain = sums.total(n, 0, c);
      const double centred = sums.total(n, 1, c);
      const double carry = statistic(kScale) * weight;
      const double gamma_gradient = centred * statistic(kInverseDeviation);
      const double pull = -carry * statistic(kInverseDeviation) * gamma_gradient / count;
      Value* table = corrections + n * kCorrections * sums.channels + c;
      table[kCarry * sums.channels] = carry;
      table[kPull * sums.channels] = statistic(kFollows) * pull;
      table[kPush * sums.channels] =
          statistic(kFollows) * (-carry * plain / count - pull * statistic(kMean));
      all_gamma += gamma_gradient;
      all_beta += plain;
      // dy times the activation is g times the normalized value, which these sums determine.
      all_weight +=
          statistic(kScale) * (centred + statistic(kMean) * plain) + statistic(kOffset) * plain;
    }
    // These are over all ranks already, and the optimizer will add the ranks' gradients up.
    if (d_gamma != nullptr) d_gamma[c] = all_gamma * weight / process_group;
    if (d_beta != nullptr) d_beta[c] = all_beta * weight / process_group;
    if (d_head_weight != nullptr) d_head_weight[c] = all_weight / process_group;
  }
};

template <class L, bool Projected>
struct InputGradient {
  Upstream<L, Projected> upstream;
  const typename L::Value* corrections;
  typename L::Element* dx;

  DTUNET_HD void operator()(int64_t n, int64_t voxel, int64_t group) const {
    const int64_t channel = group * L::kCount;
    const Rows& rows = upstream.input.rows;
    const auto row = [&](Correction which) {
      return L::Wide::load(corrections + (n * kCorrections + which) * rows.channels + channel);
    };
    L::store(dx + rows.offset(n, voxel) + channel,
             upstream(n, voxel, channel) * row(kCarry) +
                 upstream.input.at(n, voxel, channel) * row(kPull) + row(kPush));
  }
};

template <bool Projected>
Tensor backward(const Tensor& dy, const Tensor& x, const Tensor& statistics, float slope,
                const Tensor& head_weight, const ProcessGroup& process_group,
                const NormGradients& into) {
  const Rows rows = rows_under(statistics, x);
  const Device device = x.device();
  Shape shape = x.shape();
  if (Projected) shape.back() = 1;
  expect_tensor("a norm's gradient", dy, shape, x.dtype(), device);
  const Tensor corrections =
      Tensor::empty({rows.samples, kCorrections, rows.channels}, statistics.dtype(), device);
  Tensor dx = Tensor::empty(x.shape(), x.dtype(), device);
  with_widest_lanes(x, [&]<class L>(L /*lanes*/) {
    using T = typename L::Element;
    using Value = Sum<T>;
    const Upstream<L, Projected> upstream{{x, statistics, slope}, dy.data<T>()};
    const Tensor sums = reduce_pieces({"norm_backward/sums", x.bytes() + dy.bytes()}, device, rows,
                                      GradientSums<L, Projected>{{}, upstream});
    process_group.all_reduce(sums);
    for_each(
        {"norm_backward/corrections", sums.bytes()}, device, {rows.channels},
        FindCorrections<Value>{
            Pieces<Reduction<Lanes<Value, 1>, 2>>(sums), statistics.data<Value>(),
            head_weight.data<Value>(), into.gamma.data<Value>(), into.beta.data<Value>(),
            into.head_weight.data<Value>(), corrections.data<Value>(), rows.samples,
            static_cast<double>(rows.voxels * process_group.world_size), process_group.world_size});
    for_each_in<L>({"norm_backward/input", 2 * x.bytes() + dy.bytes()}, device,
                   {rows.samples, rows.voxels, rows.channels / L::kCount},
                   InputGradient<L, Projected>{upstream, corrections.data<Value>(), dx.data<T>()});
  });
  return dx;
}

}  // namespace

Tensor normalize_backward(const Tensor& dy, const Tensor& x, const Tensor& statistics, float slope,
                          const ProcessGroup& process_group, const NormGradients& into) {
  return backward<false>(dy, x, statistics, slope, {}, process_group, into);
}

Tensor instance_norm_and_project_backward(const Tensor& dy, const Tensor& x,
                                          const Tensor& statistics, float slope,
                                          const Tensor& head_weight, const NormGradients& into) {
  return backward<true>(dy, x, statistics, slope, head_weight, {}, into);
}

}  // namespace dtunet::kernels
