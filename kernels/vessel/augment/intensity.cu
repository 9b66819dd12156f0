#include <numbers>

#include "kernels/device/for_each.cuh"
#include "kernels/device/lanes.cuh"
#include "kernels/device/random.cuh"
#include "kernels/runtime/expect.hpp"
#include "kernels/vessel/augment/intensity.hpp"
#include "kernels/volume/moments.hpp"

namespace dtunet::kernels {
namespace {

/// A divisor for a blank image, which has neither range nor deviation.
DTUNET_HD float above_zero(float spread) { return std::max(spread, 1e-7F); }

struct Noise {
  float deviation;
  uint64_t key;

  /// Box and Muller's transform.
  DTUNET_HD float operator()(float x, int64_t i) const {
    const float radius = std::sqrt(-2 * std::log(1 - random_unit(key, 2 * i)));
    const float angle = 2 * std::numbers::pi_v<float> * random_unit(key, 2 * i + 1);
#ifdef __CUDA_ARCH__
    return x + deviation * radius * __cosf(angle);  // `cosf` keeps an array for huge angles
#else
    return x + deviation * radius * std::cos(angle);
#endif
  }
};

struct Brightness {
  float factor;

  DTUNET_HD float operator()(float x, int64_t /*i*/) const { return factor * x; }
};

struct Contrast {
  Moments of;
  float factor;

  DTUNET_HD float operator()(float x, int64_t /*i*/) const {
    return std::min(std::max(of.mean() + factor * (x - of.mean()), of.least()), of.most());
  }
};

struct Power {
  Moments of;
  float gamma;
  bool inverted;

  DTUNET_HD float operator()(float x, int64_t /*i*/) const {
    const float height = inverted ? of.most() - x : x - of.least();
    const float raised = std::pow(height / above_zero(of.most() - of.least()), gamma);
    return inverted ? -raised : raised;
  }
};

struct Restore {
  Moments from, to;

  DTUNET_HD float operator()(float x, int64_t /*i*/) const {
    return to.mean() + (x - from.mean()) * (to.deviation() / above_zero(from.deviation()));
  }
};

template <class Tone>
struct MapIntensities {
  float* __restrict__ image;
  Tone tone;

  DTUNET_HD void operator()(int64_t i) const { image[i] = tone(image[i], i); }
};

template <class Tone>
void map_intensities(const char* name, const Tensor& image, Tone tone) {
  for_each({name, 2 * image.bytes()}, image.device(), {image.count()},
           MapIntensities<Tone>{image.data<float>(), tone});
}

template <class T>
struct StoreImage {
  const float* __restrict__ image;
  const uint8_t* __restrict__ mask;
  T* __restrict__ stored;

  DTUNET_HD void operator()(int64_t i) const {
    const float value = image[i];
    stored[i] = T(mask == nullptr || mask[i] != 0 ? value : 0.0F);
  }
};

}  // namespace

void add_gaussian_noise(const Tensor& image, float deviation, uint64_t key) {
  map_intensities("noise", image, Noise{deviation, key});
}

void scale_brightness(const Tensor& image, float factor) {
  map_intensities("brightness", image, Brightness{factor});
}

void scale_contrast(const Tensor& image, float factor) {
  const Tensor before = moments(image);
  map_intensities("contrast", image, Contrast{{before.data<float>()}, factor});
}

void apply_gamma(const Tensor& image, float gamma, bool inverted) {
  const Tensor before = moments(image);
  map_intensities("gamma", image, Power{{before.data<float>()}, gamma, inverted});
  const Tensor after = moments(image);
  map_intensities("restore_moments", image, Restore{{after.data<float>()}, {before.data<float>()}});
}

void store_image(const Tensor& image, const Tensor& mask, const Tensor& stored) {
  expect_alike(image, stored);
  if (mask.defined()) expect_alike(image, mask);
  with_element(stored.dtype(), [&]<class T>(T /*element*/) {
    for_each({"store_image", image.bytes() + mask.bytes() + stored.bytes()}, image.device(),
             {image.count()},
             StoreImage<T>{image.data<float>(), mask.data<uint8_t>(), stored.data<T>()});
  });
}

}  // namespace dtunet::kernels
