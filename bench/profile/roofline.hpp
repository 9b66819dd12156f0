#pragma once

#include <cstdint>
#include <vector>

#include "tensor/device.hpp"
#include "tensor/dtype.hpp"

namespace dtunet::bench {

/// The most that a device can do, as measured on it.
struct Roofline {
  /// The best rate of a kernel that moves `bytes` or more. Few bytes may lie in a cache.
  struct Bandwidth {
    int64_t bytes;
    double bytes_per_second;
  };

  double flops_per_second = 0;
  std::vector<Bandwidth> bandwidths;  // by rising bytes and falling rate; the last is main memory's

  /// Takes about a second, with this thread's number of CPU threads.
  static Roofline measure(Device device, DType precision);

  double bandwidth_for(int64_t bytes) const;
};

// The two halves of `Roofline::measure`.
double measure_flops(Device device, DType precision);
std::vector<Roofline::Bandwidth> measure_bandwidths(Device device);

}  // namespace dtunet::bench
