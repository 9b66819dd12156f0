#include "kernels/device/extent.hpp"
#include "kernels/device/formulas.cuh"
#include "kernels/device/wide_lanes.cuh"
#include "kernels/nn/pool.hpp"
#include "kernels/runtime/expect.hpp"

namespace dtunet::kernels {
namespace {

template <class L>
struct Blocks {
  const typename L::Element* input;
  Extent pooled;
  int64_t channels;

  /// `z` runs through the planes of all samples: even depths keep a block inside its sample.
  DTUNET_HD int64_t offset(int64_t z, int64_t y, int64_t x, int64_t group) const {
    return pooled.offset(z, y, x) * channels + group * L::kCount;
  }

  DTUNET_HD int64_t corner_offset(int corner, int64_t z, int64_t y, int64_t x,
                                  int64_t group) const {
    const Extent full{2 * pooled.d, 2 * pooled.h, 2 * pooled.w};
    return full.offset(2 * z + corner / 4, 2 * y + corner / 2 % 2, 2 * x + corner % 2) * channels +
           group * L::kCount;
  }

  DTUNET_HD typename L::Values largest(int64_t z, int64_t y, int64_t x, int64_t group) const {
    auto best = L::load(input + corner_offset(0, z, y, x, group));
    DTUNET_UNROLL
    for (int corner = 1; corner < 8; ++corner)
      best = larger(best, L::load(input + corner_offset(corner, z, y, x, group)));
    return best;
  }
};

template <class L>
struct MaxPool {
  Blocks<L> blocks;
  typename L::Element* output;

  DTUNET_HD void operator()(int64_t z, int64_t y, int64_t x, int64_t group) const {
    L::store(output + blocks.offset(z, y, x, group), blocks.largest(z, y, x, group));
  }
};

/// It finds the maximum again, which costs less than storing where it was.
template <class L>
struct MaxPoolBackward {
  Blocks<L> blocks;
  const typename L::Element* dy;
  typename L::Element* dx;

  DTUNET_HD void operator()(int64_t z, int64_t y, int64_t x, int64_t group) const {
    const auto best = blocks.largest(z, y, x, group);
    auto unclaimed = L::load(dy + blocks.offset(z, y, x, group));
    DTUNET_UNROLL
    for (int corner = 0; corner < 8; ++corner) {
      const int64_t at = blocks.corner_offset(corner, z, y, x, group);
      const auto claimed = where_equal(L::load(blocks.input + at), best, unclaimed);
      L::store(dx + at, claimed);
      unclaimed = unclaimed - claimed;
    }
  }
};

Shape pooled_shape(const Tensor& x) {
  expect_activations("max_pool's input", x);
  const Extent full = Extent::of(x);
  if (full.d % 2 + full.h % 2 + full.w % 2 != 0)
    fail("max_pool cannot halve the size {}", to_string(full.shape()));
  return {x.size(0), full.d / 2, full.h / 2, full.w / 2, x.size(-1)};
}

/// Launches the kernel that `make(blocks)` returns over all blocks of `x`.
template <class Make>
void for_each_block(const KernelInfo& info, const Tensor& x, const Tensor& pooled, Make make) {
  const Extent size = Extent::of(pooled);
  with_widest_lanes(x, [&]<class L>(L /*lanes*/) {
    for_each_in<L>(info, x.device(), {x.size(0) * size.d, size.h, size.w, x.size(-1) / L::kCount},
                   make(Blocks<L>{x.data<typename L::Element>(), size, x.size(-1)}));
  });
}

}  // namespace

Tensor max_pool(const Tensor& x) {
  Tensor y = Tensor::empty(pooled_shape(x), x.dtype(), x.device());
  for_each_block({"max_pool", x.bytes() + y.bytes()}, x, y, [&]<class L>(Blocks<L> blocks) {
    return MaxPool<L>{blocks, y.data<typename L::Element>()};
  });
  return y;
}

Tensor max_pool_backward(const Tensor& dy, const Tensor& x) {
  expect_tensor("max_pool's gradient", dy, pooled_shape(x), x.dtype(), x.device());
  Tensor dx = Tensor::empty(x.shape(), x.dtype(), x.device());
  for_each_block({"max_pool_backward", 2 * x.bytes() + dy.bytes()}, x, dy,
                 [&]<class L>(Blocks<L> blocks) {
                   return MaxPoolBackward<L>{blocks, dy.data<typename L::Element>(),
                                             dx.data<typename L::Element>()};
                 });
  return dx;
}

}  // namespace dtunet::kernels
