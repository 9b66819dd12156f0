#include "vessel/inference/sliding_windows.hpp"

#include <algorithm>
#include <array>

#include "kernels/nn/elementwise.hpp"
#include "kernels/volume/windows.hpp"
#include "tensor/error.hpp"
#include "vessel/inference/window_layout.hpp"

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

/// All windows of one image, each of which is handed out once.
class SlidingWindows::Lattice {
 public:
  Lattice(Extent image, const WindowOptions& options, Device device)
      : image_(image), options_(options) {
    for (int axis = 0; axis < 3; ++axis) {
      const int64_t size = options.window.shape()[axis];
      WindowLayout layout(image.shape()[axis], size, options.overlap);
      if (options.mirror) {
        for (float& weight : layout.weights) weight /= 2;
      }
      starts_[axis] = layout.starts;
      profiles_[axis] = Tensor::from(layout.weights, {std::ssize(layout.starts), size}, device);
    }
    taken_.resize(starts_[0].size() * starts_[1].size() * starts_[2].size());
  }

  int64_t count() const { return std::ssize(taken_); }
  int64_t taken() const { return std::ranges::count(taken_, true); }

  /// The runs of the windows that hold a voxel of the mask and were not taken before.
  std::vector<Job> take(const Tensor& mask) {
    const Tensor occupied = windows_touching(mask);
    const Extent counts = Extent::of(occupied);
    std::vector<Job> jobs;
    for (int64_t index = 0; index < count(); ++index) {
      if (occupied.span<uint8_t>()[index] == 0 || taken_[index]) continue;
      taken_[index] = true;
      const int64_t i = index / counts.w / counts.h;
      const int64_t j = index / counts.w % counts.h;
      const int64_t k = index % counts.w;
      for (int flips = 0; flips < (options_.mirror ? 8 : 1); ++flips) {
        jobs.push_back({{{starts_[0][i], starts_[1][j], starts_[2][k], options_.window},
                         {(flips & 4) != 0, (flips & 2) != 0, (flips & 1) != 0}},
                        {profiles_[0].slice(i, i + 1), profiles_[1].slice(j, j + 1),
                         profiles_[2].slice(k, k + 1)}});
      }
    }
    return jobs;
  }

 private:
  Tensor windows_touching(const Tensor& mask) const {
    std::array<Tensor, 3> starts;
    Shape window = options_.window.shape();
    for (int axis = 0; axis < 3; ++axis) {
      const auto in_mask = [&](int64_t voxels) {
        return voxels * mask.size(axis) / image_.shape()[axis];
      };
      std::vector<int64_t> scaled = starts_[axis];
      for (int64_t& start : scaled) start = in_mask(start);
      starts[axis] = Tensor::from(scaled, {std::ssize(scaled)}, mask.device());
      window[axis] = in_mask(window[axis]) + (mask.size(axis) == image_.shape()[axis] ? 0 : 1);
    }
    return kernels::occupied_windows(mask, starts, {window[0], window[1], window[2]})
        .to(Device::cpu());
  }

  Extent image_;
  const WindowOptions& options_;
  std::array<std::vector<int64_t>, 3> starts_;
  std::array<Tensor, 3> profiles_;
  std::vector<bool> taken_;
};

SlidingWindows::Result SlidingWindows::predict(const Tensor& image, const Tensor& mask,
                                               const Progress& progress, const Onward& onward) {
  Lattice lattice(Extent::of(image), options_, patches_.device());
  Result result{std::vector<Tensor>(options_.outputs)};
  for (Tensor& sum : result.probabilities)
    sum = Tensor::zeros(image.shape(), DType::f32, image.device());
  int64_t done = 0;
  std::vector<Job> jobs = lattice.take(mask);
  // Progress must not go back, so while windows may be added it counts them all.
  const int64_t total = onward ? lattice.count() * (options_.mirror ? 8 : 1) : std::ssize(jobs);
  const auto advance = [&](int64_t count) {
    done += count;
    if (progress) progress(done, total);
  };
  while (!jobs.empty()) {
    for (auto first = jobs.begin(); first != jobs.end();) {
      const int64_t z = first->window.box.z;
      const auto last = std::find_if(first, jobs.end(), [&](const Job& job) {
        const int64_t planes = job.window.box.z - z + options_.window.d;
        return job.window.box.z != z &&
               planes * image.size(1) * image.size(2) > options_.slab_voxels;
      });
      run_slab(image, result.probabilities, {first, last}, advance);
      first = last;
    }
    jobs = onward && done < total ? lattice.take(onward(result.probabilities.front()))
                                  : std::vector<Job>();
  }
  if (done < total) advance(total - done);
  result.windows = lattice.taken();
  result.skipped = lattice.count() - result.windows;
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
