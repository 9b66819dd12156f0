// Convolution and its weight gradient as they are defined. Every other engine is tested against
// this one.

#include "kernels/conv/engines.hpp"
#include "kernels/conv/filter.hpp"
#include "kernels/device/for_each.cuh"
#include "kernels/device/formulas.cuh"

namespace dtunet::kernels {
namespace {

template <class L>
struct Convolve {
  using T = typename L::Element;
  using Value = typename L::Value;

  struct Input {
    const T* values;
    int64_t channels;
  };

  Input first;
  Input second;
  const Value* weight;  // [tap, input, output]
  const Value* bias;
  T* output;
  Extent input_extent;
  Extent output_extent;
  int64_t outputs;
  ConvMode mode;
  float slope;

  /// The input position that tap `k` of one axis brings to the output position, or -1 for none.
  DTUNET_HD int64_t source(int64_t position, int k) const {
    if (mode == ConvMode::stride1) return position + k - 1;
    if (mode == ConvMode::stride2) return 2 * position + k - 1;
    return (position + 1 - k) % 2 == 0 ? (position + 1 - k) / 2 : -1;
  }

  DTUNET_HD void accumulate(typename L::Values& sum, const Input& input, int64_t voxel,
                            const Value* weights) const {
    for (int64_t c = 0; c < input.channels; ++c) {
      const Value value = input.values[voxel * input.channels + c];
      sum += L::Wide::load(weights + c * outputs) * value;
    }
  }

  DTUNET_HD void operator()(int64_t n, int64_t z, int64_t y, int64_t x, int64_t group) const {
    const int64_t channel = group * L::kCount;
    auto sum = bias == nullptr ? typename L::Values{} : L::Wide::load(bias + channel);
    for (int tap = 0; tap < kTaps; ++tap) {
      const int64_t from_z = source(z, tap / 9);
      const int64_t from_y = source(y, tap / 3 % 3);
      const int64_t from_x = source(x, tap % 3);
      if (!input_extent.contains(from_z, from_y, from_x)) continue;
      const int64_t voxel = input_extent.offset(n, from_z, from_y, from_x);
      const Value* weights = weight + tap * (first.channels + second.channels) * outputs + channel;
      accumulate(sum, first, voxel, weights);
      accumulate(sum, second, voxel, weights + first.channels * outputs);
    }
    L::store(output + output_extent.offset(n, z, y, x) * outputs + channel, leaky_relu(sum, slope));
  }
};

class PlainConvolution final : public Convolution {
 public:
  explicit PlainConvolution(const ConvolutionProblem& problem) : Convolution(problem) {}

 private:
  std::vector<Tensor> pack(const Filter& filter) const override {
    return {pack_filter(filter, FilterOrder::tap_input_output, filter.weight.dtype())};
  }

  void run(const Packed& packed, const std::vector<Tensor>& inputs,
           const Tensor& output) const override {
    const ConvolutionProblem& p = problem();
    const Extent size = p.output_extent();
    with_lanes(p.dtype, p.outputs, [&]<class L>(L /*lanes*/) {
      using T = typename L::Element;
      for_each(p.kernel_info("plain", p.all_inputs()), p.device,
               {p.batch, size.d, size.h, size.w, p.outputs / L::kCount},
               Convolve<L>{{inputs.front().data<T>(), p.inputs[0]},
                           {inputs.back().data<T>(), p.all_inputs() - p.inputs[0]},
                           packed.filters[0].data<Sum<T>>(),
                           packed.bias.data<Sum<T>>(),
                           output.data<T>(),
                           p.extent,
                           size,
                           p.outputs,
                           p.mode,
                           p.slope});
    });
  }
};

template <class L>
struct Correlate {
  using T = typename L::Element;

  const T* input;
  const T* output_gradient;
  typename L::Value* into;
  FilterLayout layout;
  int64_t batch;
  Extent input_extent;
  Extent output_extent;
  int stride;

  DTUNET_HD void operator()(int64_t output, int64_t tap, int64_t group) const {
    const int64_t channel = group * L::kCount;
    typename L::Values sum{};
    for (int64_t plane = 0; plane < batch * output_extent.d; ++plane) {
      sum += plane_sum(plane / output_extent.d, plane % output_extent.d, output, tap, channel);
    }
    DTUNET_UNROLL
    for (int i = 0; i < L::kCount; ++i) into[layout.offset(output, channel + i, tap)] = sum[i];
  }

  /// Summing by planes keeps the rounding error of a long sum small.
  DTUNET_HD typename L::Values plane_sum(int64_t n, int64_t z, int64_t output, int64_t tap,
                                         int64_t channel) const {
    const int64_t from_z = stride * z + tap / 9 - 1;
    typename L::Values sum{};
    for (int64_t y = 0; y < output_extent.h; ++y) {
      const int64_t from_y = stride * y + tap / 3 % 3 - 1;
      for (int64_t x = 0; x < output_extent.w; ++x) {
        const int64_t from_x = stride * x + tap % 3 - 1;
        if (!input_extent.contains(from_z, from_y, from_x)) continue;
        const typename L::Value factor =
            output_gradient[output_extent.offset(n, z, y, x) * layout.outputs + output];
        sum += L::load(input + input_extent.offset(n, from_z, from_y, from_x) * layout.inputs +
                       channel) *
               factor;
      }
    }
    return sum;
  }
};

}  // namespace

std::unique_ptr<Convolution> make_plain(const ConvolutionProblem& problem) {
  return std::make_unique<PlainConvolution>(problem);
}

WeightGradient make_plain_gradient(const ConvolutionProblem& problem) {
  return [p = problem](const Tensor& input, const Tensor& output_gradient, const Filter& into) {
    with_lanes(p.dtype, p.inputs[0], [&]<class L>(L /*lanes*/) {
      using T = typename L::Element;
      for_each(weight_gradient_info(p, "plain"), p.device,
               {p.outputs, kTaps, p.inputs[0] / L::kCount},
               Correlate<L>{input.data<T>(), output_gradient.data<T>(), into.weight.data<Sum<T>>(),
                            into.layout, p.batch, p.extent, p.output_extent(),
                            p.mode == ConvMode::stride1 ? 1 : 2});
    });
  };
}

}  // namespace dtunet::kernels
