#pragma once

#include <functional>

#include "kernels/device/extent.hpp"
#include "kernels/runtime/capture.hpp"

namespace dtunet::vessel {

/// Told how many of the network's runs are done, and how many there are.
using Progress = std::function<void(int64_t done, int64_t total)>;

struct WindowOptions {
  kernels::Extent window{64, 64, 64};
  double overlap = 0.25;  // 0 is plain tiling
  bool mirror = false;    // average the eight mirror images of each window
  int64_t batch = 1;
  int64_t outputs = 1;
  int64_t slab_voxels = int64_t{1} << 26;  // of the image at a time, or one layer of windows
};

/// Runs a network over a volume of any size, a batch of windows at a time.
class SlidingWindows {
 public:
  /// From patches [N, d, h, w, 1] to logits of that shape for each output.
  using Network = std::function<std::vector<Tensor>(const Tensor&)>;

  /// Records the network, which then holds all the memory that it will need.
  SlidingWindows(const Network& network, const WindowOptions& options, DType dtype, Device device);

  struct Result {
    std::vector<Tensor> probabilities;  // one for each output; f32, on the image's device
    int64_t windows = 0;
    int64_t skipped = 0;
  };

  /// From the first output's probabilities so far to a mask of where else to look.
  using Onward = std::function<Tensor(const Tensor&)>;

  /// Windows without a voxel of the u8 `mask` are skipped; inside the mask that changes nothing.
  /// `onward` then adds windows until it adds none. Masks may be coarser than the image. The f32
  /// `image` may stay on the host: it goes to the network's device a slab at a time.
  Result predict(const Tensor& image, const Tensor& mask, const Progress& progress = {},
                 const Onward& onward = {});

  /// Enough windows to keep the device busy.
  static int64_t best_batch(kernels::Extent window, Device device);

 private:
  struct Job;
  class Lattice;
  void run_slab(const Tensor& image, const std::vector<Tensor>& sums, std::span<const Job> jobs,
                const std::function<void(int64_t)>& advance);

  WindowOptions options_;
  Tensor patches_;
  kernels::Capture network_;
};

}  // namespace dtunet::vessel
