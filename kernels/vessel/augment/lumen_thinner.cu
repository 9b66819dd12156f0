#include "kernels/device/for_each.cuh"
#include "kernels/topology/thinning.hpp"
#include "kernels/vessel/augment/boxes.hpp"
#include "kernels/vessel/augment/lumen_thinner.hpp"

namespace dtunet::kernels {
namespace {

struct Paint {
  const uint8_t* __restrict__ from;
  uint8_t* __restrict__ to;
  uint8_t kept;  // 1 adds to what is there, and 0 replaces it

  DTUNET_HD void operator()(int64_t i) const { to[i] = (to[i] & kept) | from[i]; }
};

/// A kernel, since the host would wait for `Tensor::copy_from`.
void paint(const Tensor& from, const Tensor& to, bool keep) {
  for_each({"paint_mask", 3 * to.bytes()}, to.device(), {to.count()},
           Paint{from.data<uint8_t>(), to.data<uint8_t>(), static_cast<uint8_t>(keep)});
}

/// Layer `number` of a stack of volumes of this size, as [1, d, h, w, 1].
Tensor layer(const Tensor& stack, int64_t number, Extent size) {
  const int64_t first = number * (size.d + 1);
  return stack.slice(first, first + size.d).reshape({1, size.d, size.h, size.w, 1});
}

}  // namespace

LumenThinner::LumenThinner(const CenterlineCanvas& canvas)
    : canvas_(canvas.framed()),
      margin_(canvas.margin()),
      stack_(
          Tensor::zeros({canvas_.size(0) * (canvas_.size(1) + 1), canvas_.size(2), canvas_.size(3)},
                        DType::u8, canvas_.device())) {}

void LumenThinner::add(int64_t index, const LabelledPart& part, const Patch& patch) {
  const Tensor lumen = layer(stack_, std::ssize(indices_), Extent::of(canvas_));
  const auto unused = [&](DType type) {
    return Tensor::empty(lumen.shape(), type, lumen.device());
  };
  Patch framed = patch;
  framed.window.box = with_frame(patch.window.box, margin_);
  cut_patch(part, framed, unused(DType::bf16), lumen, unused(DType::u8));
  paint(canvas_.slice(index, index + 1), lumen, /*keep=*/true);
  indices_.push_back(index);
}

int64_t LumenThinner::finish() {
  const int64_t count = std::ssize(indices_);
  if (count == 0) return 0;
  const Extent size = Extent::of(canvas_);
  const Tensor skeletons = thin(stack_.slice(0, count * (size.d + 1)));
  for (int64_t number = 0; number < count; ++number) {
    const int64_t index = indices_[number];
    paint(layer(skeletons, number, size), canvas_.slice(index, index + 1), /*keep=*/false);
  }
  indices_.clear();
  return count;
}

}  // namespace dtunet::kernels
