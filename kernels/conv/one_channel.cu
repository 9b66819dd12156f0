// A network's first and last layers. With one channel on either side there is no matrix to
// multiply, and the libraries pad it to 8 or 16. Plain multiply-adds do better if each weight that
// a thread loads serves several voxels.

#include <limits>

#include "kernels/conv/as_stored.cuh"
#include "kernels/conv/engines.hpp"
#include "kernels/conv/filter.hpp"
#include "kernels/device/wide_lanes.cuh"

namespace dtunet::kernels {
namespace {

constexpr int kRun = 8;  // voxels along the width in one call

template <class T>
struct Arguments {
  const T* input;
  const T* second_input;  // a first layer may have one
  const float* weight;    // [tap, input, output]
  const float* bias;
  T* output;
  Extent extent;
  int64_t channels;  // of the wide side
  float slope;
};

/// Adds voxel `V` of an input row, from -1, to the sums of a run that it reaches.
template <int V, class Values, class Value>
DTUNET_HD void add_voxel(Values (&sums)[kRun], const Values (&taps)[3], const Value& value) {
  if constexpr (V + 1 < kRun) sums[V + 1] += taps[0] * value;
  if constexpr (V >= 0 && V < kRun) sums[V] += taps[1] * value;
  if constexpr (V >= 1) sums[V - 1] += taps[2] * value;
}

/// As a loop, g++ would not unroll it, and the sums would live in memory.
template <class Values, class Input, int... Place>
DTUNET_HD void add_voxels(Values (&sums)[kRun], const Values (&taps)[3], Input input,
                          std::integer_sequence<int, Place...> /*places*/) {
  (add_voxel<Place - 1>(sums, taps, input(Place - 1)), ...);
}

/// Adds one row of three taps to a run of voxels. `input(v)` gives voxel v of that row, from -1.
template <int Channels, class Input>
DTUNET_HD void add_row(Vector<float, Channels> (&sums)[kRun], const float* weights,
                       int64_t tap_stride, Input input) {
  Vector<float, Channels> taps[3];
  DTUNET_UNROLL
  for (int k = 0; k < 3; ++k) taps[k] = Lanes<float, Channels>::load(weights + k * tap_stride);
  add_voxels(sums, taps, input, std::make_integer_sequence<int, kRun + 2>());
}

/// `Channels` of the wide side are handled at a time.
template <class T, int Channels>
struct FirstLayer {
  using L = Lanes<T, Channels>;
  using Terms = typename Reduction<L, 2>::Terms;
  Arguments<T> a;

  /// Returns the moments of what it stores, which cost nothing if the caller drops them.
  DTUNET_HD Terms operator()(int64_t n, int64_t z, int64_t y, int64_t run, int64_t group) const {
    const int64_t x = run * kRun;
    const int64_t channel = group * Channels;
    const auto bias = a.bias == nullptr ? typename L::Values{} : L::Wide::load(a.bias + channel);
    typename L::Values sums[kRun];
    DTUNET_UNROLL
    for (auto& sum : sums) sum = bias;
    add_input(sums, a.input, a.weight + channel, n, z, y, x);
    if (a.second_input != nullptr)
      add_input(sums, a.second_input, a.weight + a.channels + channel, n, z, y, x);
    T* to = a.output + a.extent.offset(n, z, y, x) * a.channels + channel;
    Terms moments{};
    DTUNET_UNROLL
    for (int v = 0; v < kRun; ++v) {
      const auto values = leaky_relu(sums[v], a.slope);
      L::store(to + v * a.channels, values);
      const auto stored = as_stored<L>(values);
      moments[0] += stored;
      moments[1] += stored * stored;
    }
    return moments;
  }

  DTUNET_HD void add_input(typename L::Values (&sums)[kRun], const T* input, const float* weight,
                           int64_t n, int64_t z, int64_t y, int64_t x) const {
    const int64_t tap_stride = a.second_input == nullptr ? a.channels : 2 * a.channels;
    for (int row = 0; row < 9; ++row) {
      if (!a.extent.contains(z + row / 3 - 1, y + row % 3 - 1, 0)) continue;
      const T* line = input + a.extent.offset(n, z + row / 3 - 1, y + row % 3 - 1, x);
      const auto inner = Lanes<T, kRun>::load(line);
      add_row(sums, weight + 3 * row * tap_stride, tap_stride, [&](int v) -> float {
        if (v >= 0 && v < kRun) return inner[v];
        return x + v >= 0 && x + v < a.extent.w ? line[v] : 0.0F;
      });
    }
  }
};

/// The same as a reduction over a sample's runs.
template <class T, int Channels>
struct MeasuredFirstLayer : Reduction<Lanes<T, Channels>, 2> {
  FirstLayer<T, Channels> layer;
  detail::Indices<3> runs;

  DTUNET_HD auto operator()(int64_t n, int64_t run, int64_t channel) const {
    const detail::Indices<3> at = detail::unflatten(static_cast<uint32_t>(run), runs);
    return layer(n, at[0], at[1], at[2], channel / Channels);
  }
};

template <class T, int Channels>
struct LastLayer {
  using L = Lanes<T, Channels>;
  Arguments<T> a;

  DTUNET_HD void operator()(int64_t n, int64_t z, int64_t y, int64_t run) const {
    const int64_t x = run * kRun;
    typename L::Values sums[kRun];
    DTUNET_UNROLL
    for (auto& sum : sums) sum = typename L::Values{};
    for (int row = 0; row < 9; ++row) {
      if (!a.extent.contains(z + row / 3 - 1, y + row % 3 - 1, 0)) continue;
      const T* line =
          a.input + a.extent.offset(n, z + row / 3 - 1, y + row % 3 - 1, x) * a.channels;
      for (int64_t channel = 0; channel < a.channels; channel += Channels) {
        add_row(sums, a.weight + 3 * row * a.channels + channel, a.channels, [&](int v) {
          const bool outside = (v < 0 && x == 0) || (v == kRun && x + v == a.extent.w);
          return outside ? typename L::Values{} : L::load(line + v * a.channels + channel);
        });
      }
    }
    const float bias = a.bias == nullptr ? 0.0F : *a.bias;
    DTUNET_UNROLL
    for (int v = 0; v < kRun; ++v) {
      a.output[a.extent.offset(n, z, y, x + v)] = T(leaky_relu(bias + total_of(sums[v]), a.slope));
    }
  }
};

class OneChannelConvolution final : public Convolution {
 public:
  explicit OneChannelConvolution(const ConvolutionProblem& problem) : Convolution(problem) {}

 private:
  std::vector<Tensor> pack(const Filter& filter) const override {
    return {pack_filter(filter, FilterOrder::tap_input_output, DType::f32)};
  }

  void run(const Packed& packed, const std::vector<Tensor>& inputs,
           const Tensor& output) const override {
    const ConvolutionProblem& p = problem();
    const int64_t runs = p.extent.w / kRun;
    with_arguments(
        packed, inputs, output, 8,
        [&]<class T, int Channels>(Lanes<T, Channels> /*lanes*/, const Arguments<T>& arguments) {
          if (p.outputs == 1) {
            for_each_in<Lanes<T, Channels>>(info(), p.device,
                                            {p.batch, p.extent.d, p.extent.h, runs},
                                            LastLayer<T, Channels>{arguments});
          } else {
            for_each_in<Lanes<T, Channels>>(
                info(), p.device, {p.batch, p.extent.d, p.extent.h, runs, p.outputs / Channels},
                FirstLayer<T, Channels>{arguments});
          }
        });
  }

  Tensor run_and_measure(const Packed& packed, const std::vector<Tensor>& inputs,
                         const Tensor& output) const override {
    const ConvolutionProblem& p = problem();
    const Rows runs{p.batch, p.extent.voxels() / kRun, p.outputs};
    if (p.outputs == 1 || runs.voxels > std::numeric_limits<uint32_t>::max())
      return Convolution::run_and_measure(packed, inputs, output);
    Tensor moments;
    // Beside the moments, a GPU thread has no registers for the sums of eight channels.
    with_arguments(
        packed, inputs, output, p.device.is_cuda() ? 4 : 8,
        [&]<class T, int Channels>(Lanes<T, Channels> /*lanes*/, const Arguments<T>& arguments) {
          moments =
              reduce_pieces(info(), p.device, runs,
                            MeasuredFirstLayer<T, Channels>{
                                {}, {arguments}, {p.extent.d, p.extent.h, p.extent.w / kRun}});
        });
    return moments;
  }

  KernelInfo info() const { return problem().kernel_info("one_channel", problem().all_inputs()); }

  template <class Body>
  void with_arguments(const Packed& packed, const std::vector<Tensor>& inputs, const Tensor& output,
                      int most_lanes, Body body) const {
    const ConvolutionProblem& p = problem();
    const auto run_as = [&]<class T>(T /*element*/) {
      const Arguments<T> arguments{inputs[0].data<T>(),
                                   inputs.size() == 2 ? inputs[1].data<T>() : nullptr,
                                   packed.filters[0].data<float>(),
                                   packed.bias.data<float>(),
                                   output.data<T>(),
                                   p.extent,
                                   p.inputs[0] * p.outputs,
                                   p.slope};
      if constexpr (std::is_same_v<T, BFloat16>) {
        if (suits_wide_lanes(p.device, p.dtype, arguments.channels))
          return body(WideLanes{}, arguments);
      }
      most_lanes == 8 && arguments.channels % 8 == 0 ? body(Lanes<T, 8>{}, arguments)
                                                     : body(Lanes<T, 4>{}, arguments);
    };
    p.dtype == DType::bf16 ? run_as(BFloat16{}) : run_as(float{});
  }
};

}  // namespace

bool one_channel_supports(const ConvolutionProblem& problem) {
  const bool first = problem.all_inputs() == std::ssize(problem.inputs);
  const bool last = problem.inputs.size() == 1 && problem.outputs == 1;
  return problem.mode == ConvMode::stride1 && (first || last) &&
         problem.inputs[0] * problem.outputs % 4 == 0 && problem.extent.w % kRun == 0 &&
         problem.dtype != DType::f64;
}

std::unique_ptr<Convolution> make_one_channel(const ConvolutionProblem& problem) {
  return std::make_unique<OneChannelConvolution>(problem);
}

}  // namespace dtunet::kernels
