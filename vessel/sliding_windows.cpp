#include "vessel/sliding_windows.hpp"

#include <algorithm>
#include <array>

#include "kernels/expect.hpp"
#include "kernels/nn/elementwise.hpp"
#include "kernels/volume/windows.hpp"
#include "tensor/error.hpp"
#include "vessel/window_layout.hpp"

namespace dtunet::vessel {

using kernels::Extent;

namespace {

/// A recording has one result, so several outputs follow each other along the batch's axis.
Tensor stacked(const std::vector<Tensor>& outputs) {
  if (outputs.size() == 1) return outputs[0];
  Shape shape = outputs[0].shape();
  const int64_t batch = shape[0];
  shape[0] *= std::ssize(outputs);
  Tensor all = Tensor::empty(shape, outputs[0].dtype(), outputs[0].device());
  for (int64_t i = 0; i < std::ssize(outputs); ++i)
    kernels::assign(all.slice(i * batch, (i + 1) * batch), outputs[i]);
  return all;
}

}  // namespace

/// One run of the network.
struct SlidingWindows::Job {
  kernels::Window window;
  std::array<Tensor, 3> profiles;
};

SlidingWindows::SlidingWindows(const Network& network, const WindowOptions& options, DType dtype,
                               Device device)
    : options_(options),
      patches_(Tensor::zeros(
          {options.batch, options.window.d, options.window.h, options.window.w, 1}, dtype, device)),
      network_(device, [network, patches = patches_] { return stacked(network(patches)); }) {}

int64_t SlidingWindows::best_batch(Extent window, Device device) {
  constexpr int64_t kVoxels = 64 * 64 * 64;
  const int64_t windows = device.is_cuda() ? 16 : std::min(cpu_threads() / 8, 8);
  return std::clamp<int64_t>(windows * kVoxels / window.voxels(), 1, 16);
}

SlidingWindows::Result SlidingWindows::predict(const Tensor& image, const Tensor& mask,
                                               const Progress& progress) {
  kernels::expect_tensor("the windows' mask", mask, image.shape(), DType::u8, image.device());
  const Device device = patches_.device();
  const int mirrorings = options_.mirror ? 8 : 1;

  std::array<std::vector<int64_t>, 3> starts;
  std::array<Tensor, 3> start_tensors;
  std::array<Tensor, 3> profiles;
  for (int axis = 0; axis < 3; ++axis) {
    const int64_t size = options_.window.shape()[axis];
    WindowLayout layout(image.size(axis), size, options_.overlap);
    if (options_.mirror) {
      for (float& weight : layout.weights) weight /= 2;
    }
    starts[axis] = layout.starts;
    start_tensors[axis] = Tensor::from(layout.starts, {std::ssize(layout.starts)}, mask.device());
    profiles[axis] = Tensor::from(layout.weights, {std::ssize(layout.starts), size}, device);
  }

  const Tensor occupied =
      kernels::occupied_windows(mask, start_tensors, options_.window).to(Device::cpu());
  const Extent counts = Extent::of(occupied);
  std::vector<Job> jobs;
  for (int64_t index = 0; index < counts.voxels(); ++index) {
    if (occupied.span<uint8_t>()[index] == 0) continue;
    const int64_t i = index / counts.w / counts.h;
    const int64_t j = index / counts.w % counts.h;
    const int64_t k = index % counts.w;
    for (int flips = 0; flips < mirrorings; ++flips) {
      jobs.push_back({{{starts[0][i], starts[1][j], starts[2][k], options_.window},
                       {(flips & 4) != 0, (flips & 2) != 0, (flips & 1) != 0}},
                      {profiles[0].slice(i, i + 1), profiles[1].slice(j, j + 1),
                       profiles[2].slice(k, k + 1)}});
    }
  }

  const int64_t windows = std::ssize(jobs) / mirrorings;
  Result result{std::vector<Tensor>(options_.outputs), windows, counts.voxels() - windows};
  for (Tensor& sum : result.probabilities)
    sum = Tensor::zeros(image.shape(), DType::f32, image.device());
  int64_t done = 0;
  const auto advance = [&](int64_t count) {
    if (progress) progress(done += count, std::ssize(jobs));
  };
  for (auto first = jobs.begin(); first != jobs.end();) {
    const int64_t z = first->window.box.z;
    const auto last = std::find_if(first, jobs.end(), [&](const Job& job) {
      const int64_t planes = job.window.box.z - z + options_.window.d;
      return job.window.box.z != z && planes * image.size(1) * image.size(2) > options_.slab_voxels;
    });
    run_slab(image, result.probabilities, {first, last}, advance);
    first = last;
  }
  return result;
}

void SlidingWindows::run_slab(const Tensor& image, const std::vector<Tensor>& sums,
                              std::span<const Job> jobs,
                              const std::function<void(int64_t)>& advance) {
  const Device device = patches_.device();
  const int64_t begin = jobs.front().window.box.z;
  const int64_t end = std::min(jobs.back().window.box.z + options_.window.d, image.size(0));
  const Tensor slab = image.slice(begin, end).to(device);
  std::vector<Tensor> slab_sums = sums;
  for (Tensor& sum : slab_sums) sum = sum.slice(begin, end).to(device);
  const Tensor broken = Tensor::zeros({1}, DType::u8, device);
  const auto in_slab = [&](kernels::Window window) {
    window.box.z -= begin;
    return window;
  };

  while (!jobs.empty()) {
    // A short last batch runs with older patches in its other places, whose results nobody reads.
    const int64_t count = std::min(options_.batch, std::ssize(jobs));
    for (int64_t n = 0; n < count; ++n) {
      kernels::cut_window(slab, in_slab(jobs[n].window), patches_.slice(n, n + 1));
    }
    const Tensor& logits = network_.replay();
    for (int64_t output = 0; output < options_.outputs; ++output) {
      for (int64_t n = 0, place = output * options_.batch; n < count; ++n, ++place) {
        kernels::merge_window(logits.slice(place, place + 1), in_slab(jobs[n].window),
                              jobs[n].profiles, slab_sums[output], broken);
      }
    }
    jobs = jobs.subspan(count);
    advance(count);
  }
  if (broken.to_vector<uint8_t>()[0] != 0) {
    fail(
        "the network's activations overflowed; the model's weights are damaged or its training "
        "diverged");
  }
  for (size_t i = 0; i < sums.size(); ++i) sums[i].slice(begin, end).copy_from(slab_sums[i]);
}

}  // namespace dtunet::vessel
