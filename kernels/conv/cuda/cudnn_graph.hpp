#pragma once

#include <memory>

#include "kernels/conv/convolution.hpp"

namespace dtunet::kernels {

/// A bare convolution of one input, or its weight gradient, planned through cuDNN's graph API. No
/// other file of the engine calls cuDNN, and the first plan loads it.
///
/// The filter is in the order `output_tap_input`, or `input_tap_output` if transposed, which cuDNN
/// runs as the data gradient of a strided convolution.
class CudnnPlan {
 public:
  /// For `filter`, the output stands for its gradient, and the problem must not be transposed.
  enum class Writes { output, filter };

  /// Takes the first engine of cuDNN's heuristics that is deterministic, keeps the precision and
  /// needs no compiler at run time, passing over those with a huge workspace if it can.
  CudnnPlan(const ConvolutionProblem& problem, Writes writes);

  int64_t workspace_bytes() const { return workspace_bytes_; }

  /// Queues the work on the current GPU.
  void execute(void* input, void* filter, void* output, void* workspace) const;

 private:
  struct Descriptors;
  std::shared_ptr<Descriptors> descriptors_;
  Device device_;
  int64_t workspace_bytes_ = 0;
};

}  // namespace dtunet::kernels
