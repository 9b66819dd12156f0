#include "train/distributed/ranks.hpp"

#include <exception>
#include <limits>

#include "kernels/runtime/launch.hpp"
#include "tensor/error.hpp"
#include "train/distributed/world.hpp"

#if DTUNET_HAS_NCCL
#include "kernels/runtime/cuda/nccl.hpp"
#endif

namespace dtunet::train {
namespace {

void sum_on_cpus(const Tensor& values) {
  kernels::launch({"sum over ranks", 2 * values.bytes()}, Device::cpu(),
                  [data = values.raw(), count = values.count(), dtype = values.dtype()] {
                    world::sum(data, count, dtype);
                  });
}

kernels::ProcessGroup connect(Device device, const RankInfo& rank_info) {
  if (!device.is_cuda()) return {rank_info.count, sum_on_cpus};
#if DTUNET_HAS_NCCL
  return kernels::nccl_group(device, rank_info.rank, rank_info.count, world::broadcast);
#else
  fail("dtunet was built without NCCL; install libnccl-dev and build again, or start one process");
#endif
}

void expect_summable(const Tensor& values, Device device) {
  if (values.dtype() != sum_dtype(values.dtype()) || values.device() != device ||
      values.count() > std::numeric_limits<int>::max()) {
    fail("ranks sum fewer than 2^31 values of f32 or f64 on {}, not {} of {} on {}", device.name(),
         values.count(), name_of(values.dtype()), values.device().name());
  }
}

}  // namespace

Ranks::Ranks() : rank_info_(RankInfo::from_launcher()) {
  if (count() > 1) world::join(rank_info_);
}

Ranks::~Ranks() {
  if (count() == 1) return;
  if (std::uncaught_exceptions() > 0) {
    world::abort_at_exit();
  } else {
    world::leave();
  }
}

int Ranks::rank() const { return rank_info_.rank; }

int Ranks::count() const { return rank_info_.count; }

Device Ranks::device(std::string_view name) const { return rank_info_.device(name); }

kernels::ProcessGroup Ranks::process_group(Device device) const {
  if (count() == 1) return {};
  if (any(device.is_cuda()) && any(!device.is_cuda())) {
    fail("only some of the ranks have a GPU; give each one, or use the device cpu");
  }
  return {count(), [device, sum = connect(device, rank_info_).all_reduce](const Tensor& values) {
            expect_summable(values, device);
            sum(values);
          }};
}

bool Ranks::any(bool mine) const {
  float votes = mine ? 1 : 0;
  if (count() > 1) world::sum(&votes, 1, DType::f32);
  return votes > 0;
}

}  // namespace dtunet::train
