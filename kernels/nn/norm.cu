#include "kernels/nn/norm.cuh"

namespace dtunet::kernels {
namespace {

constexpr double kMomentum = 0.1;
constexpr int64_t kMostPieces = 128;

template <class L>
struct Moments : Reduction<L, 2> {
  const typename L::Element* x;
  Rows rows;

  DTUNET_HD typename Moments::Terms operator()(int64_t n, int64_t voxel, int64_t channel) const {
    const auto value = L::load(x + rows.offset(n, voxel) + channel);
    return {value, value * value};
  }
};

Tensor sum_moments(const Tensor& x, Rows rows) {
  Tensor moments;
  with_widest_lanes(x, [&]<class L>(L /*lanes*/) {
    moments = reduce_pieces({"norm/moments", x.bytes()}, x.device(), rows,
                            Moments<L>{{}, x.data<typename L::Element>(), rows});
  });
  return moments;
}

template <class Value>
struct FindStatistics {
  Pieces<Reduction<Lanes<Value, 1>, 2>> moments;
  const Value* gamma;
  const Value* beta;
  Value* running_mean;  // instance norm has none
  Value* running_variance;
  const float* settled;  // may be null
  Value* statistics;
  double count;

  DTUNET_HD void operator()(int64_t n, int64_t c) const {
    const bool follows = settled == nullptr || *settled == 0;
    const double mean = follows ? moments.total(n, 0, c) / count : running_mean[c];
    const double variance =
        follows ? std::max(moments.total(n, 1, c) / count - mean * mean, 0.0) : running_variance[c];
    const double inverse_deviation = 1 / std::sqrt(variance + BatchNormState::kEpsilon);
    Value* table = statistics + n * kStatistics * moments.channels + c;
    table[kScale * moments.channels] = gamma[c] * inverse_deviation;
    table[kOffset * moments.channels] = beta[c] - mean * gamma[c] * inverse_deviation;
    table[kMean * moments.channels] = mean;
    table[kInverseDeviation * moments.channels] = inverse_deviation;
    table[kFollows * moments.channels] = follows;
    if (running_mean == nullptr || !follows) return;
    running_mean[c] += kMomentum * (mean - running_mean[c]);
    running_variance[c] +=
        kMomentum * (variance * count / std::max(count - 1, 1.0) - running_variance[c]);
  }
};

/// `count` voxels went into each sample's moments.
Tensor find_statistics(const Tensor& moments, int64_t count, const BatchNormState& norm) {
  const int64_t samples = moments.size(0);
  const int64_t channels = moments.size(-1);
  Tensor statistics =
      Tensor::empty({samples, kStatistics, channels}, moments.dtype(), moments.device());
  with_element(moments.dtype(), [&]<class T>(T /*element*/) {
    using Value = Sum<T>;
    for_each({"norm/statistics", moments.bytes()}, moments.device(), {samples, channels},
             FindStatistics<Value>{
                 Pieces<Reduction<Lanes<Value, 1>, 2>>(moments), norm.gamma.data<Value>(),
                 norm.beta.data<Value>(), norm.mean.data<Value>(), norm.variance.data<Value>(),
                 norm.settled.data<float>(), statistics.data<Value>(), static_cast<double>(count)});
  });
  return statistics;
}

template <class L>
struct Activate {
  NormInput<L> input;
  typename L::Element* y;

  DTUNET_HD void operator()(int64_t n, int64_t voxel, int64_t group) const {
    const int64_t channel = group * L::kCount;
    L::store(y + input.rows.offset(n, voxel) + channel, input.activated(n, voxel, channel));
  }
};

template <class L>
struct Project {
  NormInput<L> input;
  const typename L::Value* weight;
  const typename L::Value* bias;
  typename L::Element* y;

  DTUNET_HD void operator()(int64_t n, int64_t voxel) const {
    typename L::Values sums{};
    for (int64_t channel = 0; channel < input.rows.channels; channel += L::kCount)
      sums += input.activated(n, voxel, channel) * L::Wide::load(weight + channel);
    y[n * input.rows.voxels + voxel] = typename L::Element(total_of(sums) + *bias);
  }
};

template <class L>
struct ChannelSum : Reduction<L, 1> {
  const typename L::Element* x;
  Rows rows;

  DTUNET_HD typename ChannelSum::Terms operator()(int64_t n, int64_t voxel, int64_t channel) const {
    return {L::load(x + rows.offset(n, voxel) + channel)};
  }
};

/// A convolution may leave thousands of pieces, too many for one thread to add up.
Tensor in_few_pieces(const Tensor& moments) {
  if (moments.size(1) <= kMostPieces) return moments;
  const Rows rows{moments.size(0), moments.size(1), 2 * moments.size(3)};
  Tensor folded;
  with_lanes(moments.dtype(), rows.channels, [&]<class L>(L /*lanes*/) {
    folded = reduce_pieces({"norm/fold", moments.bytes()}, moments.device(), rows,
                           ChannelSum<L>{{}, moments.data<typename L::Element>(), rows});
  });
  return folded.reshape({rows.samples, folded.size(1), 2, moments.size(3)});
}

}  // namespace

Tensor moments_of(const Tensor& x) { return sum_moments(x, Rows::of(x)); }

Tensor instance_statistics(const Tensor& x, const Tensor& moments, const Tensor& gamma,
                           const Tensor& beta) {
  const Rows rows = Rows::of(x);
  const DType wide = sum_dtype(x.dtype());
  expect_tensor("instance norm's moments", moments,
                {rows.samples, moments.size(1), 2, rows.channels}, wide, x.device());
  expect_tensor("instance norm's gain", gamma, {rows.channels}, wide, x.device());
  expect_tensor("instance norm's shift", beta, {rows.channels}, wide, x.device());
  return find_statistics(in_few_pieces(moments), rows.voxels, {gamma, beta, {}, {}});
}

Tensor batch_statistics(const Tensor& x, const BatchNormState& norm,
                        const ProcessGroup& process_group) {
  const Rows rows = Rows::pooled(x);
  norm.expect_fit(x, rows.channels);
  const Tensor moments = sum_moments(x, rows);
  process_group.all_reduce(moments);
  return find_statistics(moments, rows.voxels * process_group.world_size, norm);
}

Tensor normalize(const Tensor& x, const Tensor& statistics, float slope) {
  const Rows rows = rows_under(statistics, x);
  Tensor y = Tensor::empty(x.shape(), x.dtype(), x.device());
  with_widest_lanes(x, [&]<class L>(L /*lanes*/) {
    for_each_in<L>({"norm/activate", 2 * x.bytes()}, x.device(),
                   {rows.samples, rows.voxels, rows.channels / L::kCount},
                   Activate<L>{{x, statistics, slope}, y.data<typename L::Element>()});
  });
  return y;
}

Tensor instance_norm_and_project(const Tensor& x, const Tensor& statistics, float slope,
                                 const WeightAndBias& head) {
  const Rows rows = rows_under(statistics, x);
  expect_tensor("the head's weight", head.weight, {1, rows.channels, 1, 1, 1}, statistics.dtype(),
                x.device());
  expect_tensor("the head's bias", head.bias, {1}, statistics.dtype(), x.device());
  const Shape shape{x.size(0), x.size(1), x.size(2), x.size(3), 1};
  Tensor y = Tensor::empty(shape, x.dtype(), x.device());
  with_widest_lanes(x, [&]<class L>(L /*lanes*/) {
    using Value = typename L::Value;
    for_each_in<L>({"norm/project", x.bytes() + y.bytes()}, x.device(), {rows.samples, rows.voxels},
                   Project<L>{{x, statistics, slope},
                              head.weight.data<Value>(),
                              head.bias.data<Value>(),
                              y.data<typename L::Element>()});
  });
  return y;
}

Tensor sum_by_channel(const Tensor& x) {
  const Rows rows = Rows::pooled(x);
  Tensor sums;
  with_lanes(x.dtype(), rows.channels, [&]<class L>(L /*lanes*/) {
    sums = reduce({"sum_by_channel", x.bytes()}, x.device(), rows,
                  ChannelSum<L>{{}, x.data<typename L::Element>(), rows});
  });
  return sums.reshape({rows.channels});
}

}  // namespace dtunet::kernels
