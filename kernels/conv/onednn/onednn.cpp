// Convolution on the CPU through oneDNN. Two inputs make two primitives, and the second adds to
// what the first left in the output.

#include <oneapi/dnnl/dnnl.hpp>

#include "kernels/conv/engines.hpp"
#include "kernels/conv/filter.hpp"
#include "kernels/nn/elementwise.hpp"

namespace dtunet::kernels {
namespace {

using Memory = dnnl::memory;
using Tag = Memory::format_tag;

const dnnl::engine& cpu_engine() {
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  return engine;
}

Memory::data_type type_of(DType dtype) {
  return dtype == DType::bf16 ? Memory::data_type::bf16 : Memory::data_type::f32;
}

Memory::desc channels_last(const Shape& shape, DType dtype) {
  return {{shape[0], shape[4], shape[1], shape[2], shape[3]}, type_of(dtype), Tag::ndhwc};
}

dnnl::primitive_attr epilogue(bool adds, float slope) {
  dnnl::post_ops steps;
  if (adds) steps.append_sum();
#if DNNL_VERSION_MAJOR >= 3
  if (slope != 1) steps.append_eltwise(dnnl::algorithm::eltwise_relu, slope, 0);
#else
  if (slope != 1) steps.append_eltwise(1, dnnl::algorithm::eltwise_relu, slope, 0);
#endif
  dnnl::primitive_attr attributes;
  attributes.set_post_ops(steps);
  return attributes;
}

template <class Primitive, class... Arguments>
typename Primitive::primitive_desc describe(const dnnl::primitive_attr& attributes,
                                            const Arguments&... arguments) {
#if DNNL_VERSION_MAJOR >= 3
  return {cpu_engine(), arguments..., attributes};
#else
  return {typename Primitive::desc(arguments...), attributes, cpu_engine()};
#endif
}

template <class... Window>
dnnl::convolution_backward_weights::primitive_desc describe_gradient(const Memory::desc& x,
                                                                     const Memory::dims& sizes,
                                                                     const Memory::desc& dy,
                                                                     DType dtype,
                                                                     const Window&... window) {
  const auto filter = [&](DType type) { return Memory::desc(sizes, type_of(type), Tag::any); };
  constexpr auto kDirect = dnnl::algorithm::convolution_direct;
  const auto forward = describe<dnnl::convolution_forward>(
      {}, dnnl::prop_kind::forward_training, kDirect, x, filter(dtype), dy, window...);
#if DNNL_VERSION_MAJOR >= 3
  return {cpu_engine(), kDirect, x, filter(DType::f32), dy, window..., forward};
#else
  return {{kDirect, x, filter(DType::f32), dy, window...}, cpu_engine(), forward};
#endif
}

Memory::dims all(int value) { return {value, value, value}; }
Memory::dims strides_of(ConvMode mode) { return all(mode == ConvMode::stride1 ? 1 : 2); }

Memory::dims filter_sizes(const ConvolutionProblem& p, size_t index) {
  return {p.outputs, p.inputs[index], 3, 3, 3};
}

Tensor room_for(const Memory::desc& layout) {
  return Tensor::empty({static_cast<int64_t>(layout.get_size())}, DType::u8);
}

Memory view(const Memory::desc& layout, void* address) { return {layout, cpu_engine(), address}; }

/// The share of one input.
struct Step {
  dnnl::primitive primitive;
  Memory::desc input;
  Memory::desc bias;  // empty unless this step applies it
  Memory::desc output;
  Memory::desc weight;
};

Step make_step(const ConvolutionProblem& p, size_t index) {
  const bool finishes = p.mode != ConvMode::transposed && index + 1 == p.inputs.size();
  Step step;
  step.input = channels_last(p.input_shape(index), p.dtype);
  step.output = channels_last(p.output_shape(), p.dtype);
  if (finishes) step.bias = Memory::desc({p.outputs}, Memory::data_type::f32, Tag::x);
  const Memory::desc weight(filter_sizes(p, index), type_of(p.dtype), Tag::any);
  const auto build = [&]<class Primitive>(const Primitive& /*kind*/, dnnl::algorithm algorithm,
                                          int padding_after) {
    const auto description = describe<Primitive>(
        epilogue(index > 0, finishes ? p.slope : 1), dnnl::prop_kind::forward_inference, algorithm,
        step.input, weight, step.bias, step.output, strides_of(p.mode), all(1), all(padding_after));
    step.primitive = Primitive(description);
    step.weight = description.weights_desc();
  };
  if (p.mode == ConvMode::transposed) {
    build(dnnl::deconvolution_forward(), dnnl::algorithm::deconvolution_direct, 0);
  } else {
    build(dnnl::convolution_forward(), dnnl::algorithm::convolution_direct, 1);
  }
  return step;
}

void execute(const dnnl::primitive& primitive, const std::unordered_map<int, Memory>& arguments) {
  dnnl::stream stream(cpu_engine());
  primitive.execute(stream, arguments);
  stream.wait();
}

void reorder_filter(const Memory::desc& from, void* source, const Memory::desc& to, void* target) {
  launch({"reorder_filter (onednn)", static_cast<int64_t>(from.get_size() + to.get_size())},
         Device::cpu(), [=, reorder = dnnl::reorder({cpu_engine(), from, cpu_engine(), to})] {
           execute(reorder, {{DNNL_ARG_FROM, view(from, source)}, {DNNL_ARG_TO, view(to, target)}});
         });
}

class OneDnnConvolution final : public Convolution {
 public:
  explicit OneDnnConvolution(const ConvolutionProblem& problem)
      : Convolution(problem), zeros_(Tensor::zeros({problem.outputs}, DType::f32)) {
    for (size_t i = 0; i < problem.inputs.size(); ++i) steps_.push_back(make_step(problem, i));
  }

 private:
  std::vector<Tensor> pack(const Filter& filter) const override {
    const ConvolutionProblem& p = problem();
    std::vector<Tensor> filters(steps_.size());
    for (size_t i = 0; i < steps_.size(); ++i) {
      const Tensor dense =
          pack_filter(filter.for_input(p, i), FilterOrder::tap_input_output, p.dtype);
      filters[i] = room_for(steps_[i].weight);
      reorder_filter({filter_sizes(p, i), type_of(p.dtype), Tag::dhwio}, dense.raw(),
                     steps_[i].weight, filters[i].raw());
    }
    return filters;
  }

  void run(const Packed& packed, const std::vector<Tensor>& inputs,
           const Tensor& output) const override {
    const Tensor& bias = packed.bias.defined() ? packed.bias : zeros_;
    for (size_t i = 0; i < steps_.size(); ++i) {
      launch(problem().kernel_info("onednn", problem().inputs[i]), problem().device,
             [&step = steps_[i], x = inputs[i].raw(), w = packed.filters[i].raw(),
              shift = bias.raw(), y = output.raw()] {
               execute(step.primitive, {{DNNL_ARG_SRC, view(step.input, x)},
                                        {DNNL_ARG_WEIGHTS, view(step.weight, w)},
                                        {DNNL_ARG_BIAS, view(step.bias, shift)},
                                        {DNNL_ARG_DST, view(step.output, y)}});
             });
    }
    // oneDNN's deconvolution applies these in reference code, at 30 times the cost of the rest.
    if (problem().mode == ConvMode::transposed && (packed.bias.defined() || problem().slope != 1))
      add_bias_and_activate(output, {}, bias, problem().slope);
  }

  Tensor zeros_;  // for a bias that is absent
  std::vector<Step> steps_;
};

}  // namespace

bool onednn_supports(const ConvolutionProblem& problem) {
  const auto has = [](dnnl::cpu_isa isa) {
    const auto wanted = static_cast<unsigned>(isa);
    return (static_cast<unsigned>(dnnl::get_effective_cpu_isa()) & wanted) == wanted;
  };
  return !problem.device.is_cuda() &&
         (problem.dtype == DType::f32 ||
          (problem.dtype == DType::bf16 && has(dnnl::cpu_isa::avx512_core)));
}

std::unique_ptr<Convolution> make_onednn(const ConvolutionProblem& problem) {
  return std::make_unique<OneDnnConvolution>(problem);
}

// With stride 2 over an odd width, oneDNN 2.6's bf16 kernel returns wrong sums or NaN.
bool onednn_gradient_supports(const ConvolutionProblem& problem) {
  return onednn_supports(problem) && (problem.mode == ConvMode::stride1 ||
                                      problem.dtype == DType::f32 || problem.extent.w % 2 == 0);
}

WeightGradient make_onednn_gradient(const ConvolutionProblem& problem) {
  const Memory::desc x = channels_last(problem.input_shape(0), problem.dtype);
  const Memory::desc dy = channels_last(problem.output_shape(), problem.dtype);
  const Memory::dims sizes = filter_sizes(problem, 0);
  const auto description =
      describe_gradient(x, sizes, dy, problem.dtype, strides_of(problem.mode), all(1), all(1));
  return [=, dw = description.diff_weights_desc(),
          primitive = dnnl::convolution_backward_weights(description)](
             const Tensor& input, const Tensor& output_gradient, const Filter& into) {
    const Tensor blocked = room_for(dw);
    launch(weight_gradient_info(problem, "onednn"), problem.device,
           [=, from = input.raw(), factors = output_gradient.raw(), to = blocked.raw()] {
             execute(primitive, {{DNNL_ARG_SRC, view(x, from)},
                                 {DNNL_ARG_DIFF_DST, view(dy, factors)},
                                 {DNNL_ARG_DIFF_WEIGHTS, view(dw, to)}});
           });
    const Memory::dims strides{into.layout.output_stride, into.layout.input_stride, 9, 3, 1};
    reorder_filter(dw, blocked.raw(), {sizes, Memory::data_type::f32, strides},
                   into.weight.data<float>() + into.layout.first);
  };
}

}  // namespace dtunet::kernels
