#include "kernels/conv/filter.hpp"
#include "kernels/device/for_each.cuh"
#include "kernels/device/lanes.cuh"

namespace dtunet::kernels {
namespace {

/// A call moves a vector of one tap. Taps run fastest, as they do in the weight, so a GPU's warp
/// reads whole lines and writes whole vectors.
template <class L>
struct PackFilter {
  const typename L::Value* weight;
  typename L::Element* packed;  // its fastest axis is the layout's inputs
  FilterLayout layout;
  int64_t output_stride;
  int64_t tap_stride;

  DTUNET_HD void operator()(int64_t output, int64_t group, int64_t tap) const {
    const int64_t input = group * L::kCount;
    typename L::Values values{};
    DTUNET_UNROLL
    for (int i = 0; i < L::kCount; ++i)
      values.at[i] = weight[layout.offset(output, input + i, tap)];
    L::store(packed + output * output_stride + tap * tap_stride + input, values);
  }
};

template <class L>
DTUNET_HD typename L::Values total(const typename L::Element* first, int count, int64_t stride) {
  typename L::Values sum = L::load(first);
#ifdef __CUDA_ARCH__
#pragma unroll 12  // so many loads in flight
#endif
  for (int share = 1; share < count; ++share) sum += L::load(first + share * stride);
  return sum;
}

/// Vectors are moved as in PackFilter. Single numbers are read in the shares' order instead.
template <class L>
struct AddShares {
  const typename L::Element* shares;
  typename L::Value* weight;
  FilterLayout layout;
  int count;

  DTUNET_HD void operator()(int64_t output, int64_t middle, int64_t last) const {
    const int64_t tap = L::kCount == 1 ? middle : last;
    const int64_t input = L::kCount == 1 ? last : middle * L::kCount;
    const auto sum = total<L>(shares + (output * kTaps + tap) * layout.inputs + input, count,
                              layout.outputs * kTaps * layout.inputs);
    DTUNET_UNROLL
    for (int i = 0; i < L::kCount; ++i) weight[layout.offset(output, input + i, tap)] = sum[i];
  }
};

constexpr int kMostShares = 256;  // that one call adds up
constexpr int kFolded = 64;       // shares that become one, if there are more

struct FoldShares {
  const float* shares;
  float* folded;
  int64_t size;
  int count;

  DTUNET_HD void operator()(int64_t group, int64_t i) const {
    const int first = static_cast<int>(group) * kFolded;
    folded[group * size + i] = total<Lanes<float, 1>>(
        shares + first * size + i, std::min(count - first, int{kFolded}), size)[0];
  }
};

FilterLayout transposed(FilterLayout layout) {
  std::swap(layout.outputs, layout.inputs);
  std::swap(layout.output_stride, layout.input_stride);
  return layout;
}

}  // namespace

Filter Filter::of(const Tensor& weight, ConvMode mode) {
  const FilterLayout stored{weight.size(0), weight.size(1), weight.size(1) * kTaps, kTaps};
  return {weight, mode == ConvMode::transposed ? transposed(stored) : stored};
}

Filter Filter::for_input(const ConvolutionProblem& problem, size_t index) const {
  Filter part = *this;
  part.layout.inputs = problem.inputs.at(index);
  part.layout.first = layout.offset(0, index == 0 ? 0 : problem.inputs[0], 0);
  return part;
}

// Doubling is defined as the adjoint of halving, so between those two the taps keep their order.
Filter Filter::adjoint(ConvMode mode) const {
  Filter back{weight, transposed(layout)};
  if (mode == ConvMode::stride1) {
    back.layout.first = layout.offset(0, 0, kTaps - 1);
    back.layout.tap_stride = -layout.tap_stride;
  }
  return back;
}

Tensor pack_filter(const Filter& filter, FilterOrder order, DType dtype) {
  const FilterLayout layout =
      order == FilterOrder::output_tap_input ? filter.layout : transposed(filter.layout);
  const bool taps_first = order == FilterOrder::tap_input_output;
  Tensor packed =
      Tensor::empty({layout.outputs * layout.inputs * kTaps}, dtype, filter.weight.device());
  with_lanes(dtype, layout.inputs, [&]<class L>(L /*lanes*/) {
    for_each(
        {"pack_filter", packed.bytes() + packed.count() * size_of(sum_dtype(dtype))},
        packed.device(), {layout.outputs, layout.inputs / L::kCount, kTaps},
        PackFilter<L>{filter.weight.data<typename L::Value>(), packed.data<typename L::Element>(),
                      layout, layout.inputs * (taps_first ? 1 : kTaps),
                      layout.inputs * (taps_first ? layout.outputs : 1)});
  });
  return packed;
}

void add_shares(const Tensor& shares, const Filter& into) {
  const FilterLayout& layout = into.layout;
  const Device device = shares.device();
  const auto count = static_cast<int>(shares.size(0));
  const int64_t size = shares.count() / count;
  if (count > kMostShares) {
    const Tensor folded = Tensor::empty({ceil_div(count, kFolded), size}, DType::f32, device);
    for_each({"fold_shares", shares.bytes() + folded.bytes()}, device, {folded.size(0), size},
             FoldShares{shares.data<float>(), folded.data<float>(), size, count});
    return add_shares(folded, into);
  }
  // Many shares are those of a small filter, and a GPU then needs a thread for every weight.
  const bool singly = device.is_cuda() && count > 1;
  with_lanes(shares.dtype(), singly ? 1 : layout.inputs, [&]<class L>(L /*lanes*/) {
    const int64_t groups = layout.inputs / L::kCount;
    for_each({"add_shares", shares.bytes() + size * size_of(into.weight.dtype())}, device,
             {layout.outputs, L::kCount == 1 ? kTaps : groups, L::kCount == 1 ? groups : kTaps},
             AddShares<L>{shares.data<typename L::Element>(), into.weight.data<typename L::Value>(),
                          layout, count});
  });
}

}  // namespace dtunet::kernels
