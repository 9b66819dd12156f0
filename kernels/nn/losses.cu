#include "kernels/device/reduce.cuh"
#include "kernels/nn/loss_formulas.cuh"
#include "kernels/nn/losses.hpp"

namespace dtunet::kernels {
namespace {

/// With one output or label, the second is the first again. A part is what has sums of its own: a
/// sample, or the whole batch.
template <class T, class Formula>
struct Voxels {
  Formula formula;
  const T* outputs[2];
  const typename Formula::Label* labels[2];
  const uint8_t* region;
  Rows parts;

  DTUNET_HD bool counts(int64_t i) const { return region == nullptr || region[i] != 0; }
  DTUNET_HD LossVoxel<Sum<T>> at(int64_t i) const {
    using V = Sum<T>;
    return {V(outputs[0][i]), V(outputs[1][i]), V(labels[0][i]), V(labels[1][i])};
  }
};

template <class T, class Formula>
struct LossSums : Reduction<Lanes<T, 1>, Formula::kSums> {
  Voxels<T, Formula> voxels;

  DTUNET_HD typename LossSums::Terms operator()(int64_t part, int64_t voxel,
                                                int64_t /*channel*/) const {
    const int64_t i = voxels.parts.offset(part, voxel);
    const auto terms = voxels.formula.terms(voxels.at(i));
    typename LossSums::Terms counted;
    DTUNET_UNROLL
    for (int k = 0; k < Formula::kSums; ++k)
      counted[k] = Lanes<T, 1>::Values::all(voxels.counts(i) ? terms[k] : 0);
    return counted;
  }
};

template <class V, class Formula>
struct LossValue {
  Formula formula;
  const V* sums;
  V* value;
  V* slopes;
  int64_t parts;
  double share;  // of each part in the loss

  DTUNET_HD void operator()(int64_t /*once*/) const {
    double total = 0;
    for (int64_t first = 0; first < parts * Formula::kSums; first += Formula::kSums) {
      double wide_sums[Formula::kSums];
      double wide_slopes[Formula::kSums] = {};
      DTUNET_UNROLL
      for (int k = 0; k < Formula::kSums; ++k) wide_sums[k] = sums[first + k];
      total += formula.value(wide_sums, wide_slopes);
      DTUNET_UNROLL
      for (int k = 0; k < Formula::kSums; ++k) slopes[first + k] = share * wide_slopes[k];
    }
    *value = share * total;
  }
};

template <class T, class Formula>
struct LossGradients {
  Voxels<T, Formula> voxels;
  const Sum<T>* slopes;
  const Sum<T>* dy;
  T* first;
  T* second;  // null with one output

  DTUNET_HD void operator()(int64_t part, int64_t voxel) const {
    const int64_t i = voxels.parts.offset(part, voxel);
    const auto gradients = voxels.formula.gradients(voxels.at(i), slopes + part * Formula::kSums);
    first[i] = T(voxels.counts(i) ? *dy * gradients[0] : 0);
    if (second != nullptr) second[i] = T(voxels.counts(i) ? *dy * gradients[1] : 0);
  }
};

bool is_per_sample(const LossInputs& in) {
  const auto* overlaps = std::get_if<Overlaps>(&in.kind);
  return overlaps != nullptr && overlaps->per_sample;
}

void expect_counts(const LossInputs& in, size_t outputs, size_t labels) {
  if (in.outputs.size() != outputs || in.labels.size() != labels) {
    fail("this loss takes {} output(s) and {} label(s), not {} and {}", outputs, labels,
         in.outputs.size(), in.labels.size());
  }
}

OverlapFormula formula_of(const Overlaps& of, const LossInputs& in) {
  for (const double weight : {of.lumen_dice, of.centerline_dice, of.cldice, of.skeleton_recall})
    expect_within("a loss's weight", weight, 0, 1e6);
  const bool two = of.centerline_dice > 0 || of.cldice > 0 || in.outputs.size() > 1;
  expect_counts(in, two ? 2 : 1, two || of.skeleton_recall > 0 || in.labels.size() > 1 ? 2 : 1);
  return {of.lumen_dice,
          of.centerline_dice,
          of.cldice,
          of.skeleton_recall,
          of.squares,
          of.on_logits,
          of.cldice_onset.defined() ? of.cldice_onset.data<float>() : nullptr};
}

MeanFormula<Squared> formula_of(SquaredError /*kind*/, const LossInputs& in) {
  expect_counts(in, 1, 1);
  return {};
}

MeanFormula<Entropy> formula_of(CrossEntropy /*kind*/, const LossInputs& in) {
  expect_counts(in, 1, 1);
  return {};
}

/// Calls `body(voxels)`.
template <class Body>
void with_voxels(const LossInputs& in, Body body) {
  const auto call = [&]<class Formula>(Formula formula) {
    using Label = typename Formula::Label;
    const Tensor& like = in.outputs[0];
    const Shape& shape = like.shape();
    expect_tensor("the second output", in.outputs.back(), shape, like.dtype(), like.device());
    if (in.region.defined())
      expect_tensor("the region", in.region, shape, DType::u8, like.device());
    for (const Tensor& label : in.labels)
      expect_tensor("a label", label, shape, dtype_of<Label>(), like.device());
    const int64_t parts = is_per_sample(in) ? like.size(0) : 1;
    with_element(like.dtype(), [&]<class T>(T /*element*/) {
      body(Voxels<T, Formula>{formula,
                              {like.data<T>(), in.outputs.back().data<T>()},
                              {in.labels[0].data<Label>(), in.labels.back().data<Label>()},
                              in.region.defined() ? in.region.data<uint8_t>() : nullptr,
                              {parts, like.count() / parts, 1}});
    });
  };
  std::visit([&](const auto& kind) { call(formula_of(kind, in)); }, in.kind);
}

int64_t bytes_of(const LossInputs& in) {
  return std::ssize(in.outputs) * in.outputs[0].bytes() +
         std::ssize(in.labels) * in.labels[0].bytes() + in.region.bytes();
}

}  // namespace

Loss loss(const LossInputs& inputs, const ProcessGroup& process_group) {
  Loss result;
  with_voxels(inputs, [&]<class T, class Formula>(Voxels<T, Formula> voxels) {
    using V = Sum<T>;
    const Tensor& like = inputs.outputs[0];
    const Device device = like.device();
    const Tensor sums = reduce({"loss/sums", bytes_of(inputs)}, device, voxels.parts,
                               LossSums<T, Formula>{{}, voxels});
    // The ranks share one set of sums, or else each has samples of its own to add to the mean.
    const bool per_sample = is_per_sample(inputs);
    if (!per_sample) process_group.all_reduce(sums);
    const int64_t parts = voxels.parts.samples;
    result = {Tensor::empty({}, sums.dtype(), device),
              Tensor::empty(sums.shape(), sums.dtype(), device)};
    for_each(
        {"loss/value", 2 * sums.bytes()}, device, {1},
        LossValue<V, Formula>{
            voxels.formula, sums.data<V>(), result.value.data<V>(), result.slopes.data<V>(), parts,
            per_sample ? 1.0 / static_cast<double>(parts * process_group.world_size) : 1});
    if (per_sample) process_group.all_reduce(result.value);
  });
  return result;
}

std::vector<Tensor> loss_backward(const Tensor& dy, const LossInputs& inputs,
                                  const Tensor& slopes) {
  std::vector<Tensor> gradients(inputs.outputs.size());
  const Tensor& like = inputs.outputs.at(0);
  for (Tensor& gradient : gradients)
    gradient = Tensor::empty(like.shape(), like.dtype(), like.device());
  with_voxels(inputs, [&]<class T, class Formula>(Voxels<T, Formula> voxels) {
    for_each({"loss_backward", bytes_of(inputs) + std::ssize(gradients) * like.bytes()},
             like.device(), {voxels.parts.samples, voxels.parts.voxels},
             LossGradients<T, Formula>{voxels, slopes.data<Sum<T>>(), dy.data<Sum<T>>(),
                                       gradients[0].data<T>(),
                                       gradients.size() == 2 ? gradients[1].data<T>() : nullptr});
  });
  return gradients;
}

}  // namespace dtunet::kernels
