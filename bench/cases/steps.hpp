#pragma once

#include <functional>
#include <span>
#include <string>

#include "kernels/runtime/capture.hpp"
#include "train/train_step.hpp"

// A network's step on random patches, and how it is timed.
namespace dtunet::bench {

struct Workload {
  models::Architecture architecture;
  Shape images;  // [N, D, H, W, 1]
  DType precision;
  Device device;
  layers::StateDict weights{};  // random if there are none
};

struct Step {
  std::function<Tensor()> run;                // once; on a GPU it is only queued
  std::span<const kernels::Launch> launches;  // they live as long as `run`

  static Step recorded(Device device, std::function<Tensor()> work);
};

/// Gives lumen probabilities.
Step inference_step(const Workload& workload);

/// Gives the loss. The workload's architecture takes the place of that in `learning`.
Step training_step(const Workload& workload, train::TrainStepOptions learning = {});

/// Labels of about a brain's density, at random.
train::Batch random_batch(const Shape& shape, DType dtype, Device device);

/// One sample. A GPU gets several calls a synchronisation, so that they overlap as they do in use.
double seconds_of(const std::function<Tensor()>& run, Device device);

double median_of(std::vector<double> samples);

/// Fails unless it is: NaN and infinity may take another time than numbers do.
void expect_finite(const std::string& name, const Tensor& result);

}  // namespace dtunet::bench
