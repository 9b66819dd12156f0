#include "kernels/device/for_each.cuh"
#include "kernels/device/formulas.cuh"
#include "kernels/runtime/expect.hpp"
#include "kernels/volume/windows.hpp"

namespace dtunet::kernels {
namespace {

/// One call looks through one plane of one window.
struct FindOccupied {
  const uint8_t* mask;
  const int64_t* starts_z;
  const int64_t* starts_y;
  const int64_t* starts_x;
  uint8_t* occupied;
  Extent extent;
  Extent counts;
  Extent window;

  DTUNET_HD void operator()(int64_t i, int64_t j, int64_t k, int64_t plane) const {
    uint8_t& found = occupied[counts.offset(i, j, k)];
    const int64_t z = starts_z[i] + plane;
    const int64_t end_y = std::min(starts_y[j] + window.h, extent.h);
    const int64_t end_x = std::min(starts_x[k] + window.w, extent.w);
    if (z >= extent.d) return;
    for (int64_t y = starts_y[j]; y < end_y && found == 0; ++y) {
      uint8_t any = 0;
      for (int64_t x = starts_x[k]; x < end_x; ++x) any |= mask[extent.offset(z, y, x)];
      if (any != 0) found = 1;
    }
  }
};

/// Where the patch keeps the window's voxel (z, y, x).
DTUNET_HD int64_t patch_offset(const Window& window, int64_t z, int64_t y, int64_t x) {
  const Extent& size = window.box.extent;
  return size.offset(window.mirrored[0] ? size.d - 1 - z : z,
                     window.mirrored[1] ? size.h - 1 - y : y,
                     window.mirrored[2] ? size.w - 1 - x : x);
}

template <class T>
struct CutWindow {
  const float* image;
  T* patch;
  Extent extent;
  Window window;

  DTUNET_HD void operator()(int64_t z, int64_t y, int64_t x) const {
    const Box& box = window.box;
    const bool inside = extent.contains(box.z + z, box.y + y, box.x + x);
    patch[patch_offset(window, z, y, x)] =
        T(inside ? image[extent.offset(box.z + z, box.y + y, box.x + x)] : 0.0F);
  }
};

/// Windows overlap, so each is a launch of its own: no atomics, and the sums keep their order.
template <class T>
struct MergeWindow {
  const T* logits;
  const float* profile_z;
  const float* profile_y;
  const float* profile_x;
  float* sum;
  uint8_t* broken;
  Extent extent;
  Window window;

  DTUNET_HD void operator()(int64_t z, int64_t y, int64_t x) const {
    const Box& box = window.box;
    const auto logit = static_cast<float>(logits[patch_offset(window, z, y, x)]);
    if (!std::isfinite(logit)) *broken = 1;
    sum[extent.offset(box.z + z, box.y + y, box.x + x)] +=
        sigmoid(logit) * profile_z[z] * profile_y[y] * profile_x[x];
  }
};

void expect_patch(const Tensor& patch, const Window& window, Device device) {
  const Extent& size = window.box.extent;
  expect_tensor("a window's patch", patch, {1, size.d, size.h, size.w, 1}, patch.dtype(), device);
}

}  // namespace

Tensor occupied_windows(const Tensor& mask, const std::array<Tensor, 3>& starts, Extent window) {
  const Extent counts{starts[0].count(), starts[1].count(), starts[2].count()};
  Tensor occupied = Tensor::zeros(counts.shape(), DType::u8, mask.device());
  for_each({"occupied_windows", mask.bytes()}, mask.device(),
           {counts.d, counts.h, counts.w, window.d},
           FindOccupied{mask.data<uint8_t>(), starts[0].data<int64_t>(), starts[1].data<int64_t>(),
                        starts[2].data<int64_t>(), occupied.data<uint8_t>(), Extent::of(mask),
                        counts, window});
  return occupied;
}

void cut_window(const Tensor& image, const Window& window, const Tensor& patch) {
  expect_patch(patch, window, image.device());
  const Extent& size = window.box.extent;
  with_element(patch.dtype(), [&]<class T>(T /*element*/) {
    for_each({"cut_window", patch.bytes() + 4 * patch.count()}, image.device(),
             {size.d, size.h, size.w},
             CutWindow<T>{image.data<float>(), patch.data<T>(), Extent::of(image), window});
  });
}

void merge_window(const Tensor& logits, const Window& window, const std::array<Tensor, 3>& profiles,
                  const Tensor& sum, const Tensor& broken) {
  expect_patch(logits, window, sum.device());
  const Extent extent = Extent::of(sum);
  const Box& box = window.box;
  with_element(logits.dtype(), [&]<class T>(T /*element*/) {
    for_each({"merge_window", logits.bytes() + 8 * logits.count()}, sum.device(),
             {std::min(box.extent.d, extent.d - box.z), std::min(box.extent.h, extent.h - box.y),
              std::min(box.extent.w, extent.w - box.x)},
             MergeWindow<T>{logits.data<T>(), profiles[0].data<float>(), profiles[1].data<float>(),
                            profiles[2].data<float>(), sum.data<float>(), broken.data<uint8_t>(),
                            extent, window});
  });
}

}  // namespace dtunet::kernels
