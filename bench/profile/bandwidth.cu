// The roof of memory, for each amount of traffic: the best of a copy, an update in place and a sum
// that mostly reads, each repeated on the same memory, so that whatever fits a cache stays there.

#include <algorithm>

#include "bench/profile/best_time.hpp"
#include "bench/profile/roofline.hpp"
#include "kernels/device/for_each.cuh"
#include "kernels/device/lanes.cuh"
#include "kernels/nn/elementwise.hpp"

namespace dtunet::bench {
namespace {

constexpr int64_t kLeastBytes = 32 << 10;
constexpr int64_t kMostBytes = 512 << 20;
constexpr int64_t kBytesInATry = 32 << 20;

template <class L, int Reads>
struct Stream {
  const float* from;
  float* to;
  int64_t length;

  DTUNET_HD void operator()(int64_t i) const {
    typename L::Values sum = L::load(from + i * L::kCount);
    DTUNET_UNROLL
    for (int read = 1; read < Reads; ++read) sum += L::load(from + read * length + i * L::kCount);
    L::store(to + i * L::kCount, sum);
  }
};

template <class L, int Reads>
double rate_of(const Tensor& memory, int64_t bytes, bool in_place) {
  const Device device = memory.device();
  const int64_t length = bytes / size_of(DType::f32) / (Reads + 1);
  float* const from = memory.data<float>();
  const Stream<L, Reads> stream{from, in_place ? from : from + Reads * length, length};
  // A GPU moves kBytesInATry out of its cache in about the time that it takes to start a graph.
  const int64_t repeats = device.is_cuda() ? 16 : kernels::ceil_div(kBytesInATry, bytes);
  const Step step = Step::recorded(device, [&] {
    for (int64_t i = 0; i < repeats; ++i)
      kernels::for_each({"stream", bytes}, device, {length / L::kCount}, stream);
    return memory;
  });
  return static_cast<double>(repeats * bytes) / best_seconds_of(step.run, device, 3);
}

template <class L>
double best_rate(const Tensor& memory, int64_t bytes) {
  return std::max({rate_of<L, 1>(memory, bytes, false), rate_of<L, 1>(memory, bytes, true),
                   rate_of<L, 7>(memory, bytes, false)});
}

}  // namespace

std::vector<Roofline::Bandwidth> measure_bandwidths(Device device) {
  int64_t bytes = kMostBytes;
  while (bytes > kLeastBytes && bytes > device.available_bytes() / 2) bytes /= 2;
  const Tensor memory = Tensor::empty({bytes / size_of(DType::f32)}, DType::f32, device);
  kernels::fill(memory, 1);

  // Small kernels are slow for the cost of starting them, which is no limit of the memory.
  std::vector<Roofline::Bandwidth> levels;
  for (double best = 0; bytes >= kLeastBytes; bytes /= 2) {
    best = std::max(best, device.is_cuda() ? best_rate<kernels::Lanes<float, 4>>(memory, bytes)
                                           : best_rate<kernels::Lanes<float, 8>>(memory, bytes));
    levels.insert(levels.begin(), {bytes, best});
  }
  return levels;
}

}  // namespace dtunet::bench
