#include "bench/profile/roofline.hpp"

namespace dtunet::bench {

Roofline Roofline::measure(Device device, DType precision) {
  return {measure_flops(device, precision), measure_bandwidths(device)};
}

double Roofline::bandwidth_for(int64_t bytes) const {
  double rate = bandwidths.at(0).bytes_per_second;
  for (const Bandwidth& level : bandwidths) {
    if (level.bytes <= bytes) rate = level.bytes_per_second;
  }
  return rate;
}

}  // namespace dtunet::bench
