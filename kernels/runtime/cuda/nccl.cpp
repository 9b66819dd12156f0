#include "kernels/runtime/cuda/nccl.hpp"

#include <exception>
#include <memory>

#include <nccl.h>

#include "kernels/runtime/cuda/library.hpp"
#include "kernels/runtime/launch.hpp"
#include "tensor/cuda/runtime.hpp"
#include "tensor/error.hpp"
#include "tensor/gpu.hpp"

namespace dtunet::kernels {
namespace {

const Library& nccl() {
  static const Library library("nccl", NCCL_MAJOR);
  return library;
}
#define DTUNET_NCCL(name) DTUNET_FUNCTION_OF(nccl(), name)

void check(ncclResult_t status) {
  if (status == ncclSuccess) return;
  fail("NCCL failed: {}; each rank needs a GPU of its own, and NCCL_DEBUG=WARN tells more",
       DTUNET_NCCL(ncclGetErrorString)(status));
}

std::shared_ptr<ncclComm> connect(int rank, int count, const Broadcast& broadcast) {
  ncclUniqueId id{};
  if (rank == 0) check(DTUNET_NCCL(ncclGetUniqueId)(&id));
  broadcast(std::as_writable_bytes(std::span(&id, 1)));
  ncclComm_t created = nullptr;
  check(DTUNET_NCCL(ncclCommInitRank)(&created, count, id, rank));
  return {created, [destroy = DTUNET_NCCL(ncclCommDestroy)](ncclComm_t communicator) {
            // It waits for queued all-reduces, which after a failure may never end.
            if (std::uncaught_exceptions() == 0) destroy(communicator);
          }};
}

}  // namespace

ProcessGroup nccl_group(Device device, int rank, int count, const Broadcast& broadcast) {
  gpu::select(device.index());
  return {count, [device, communicator = connect(rank, count, broadcast),
                  all_reduce = DTUNET_NCCL(ncclAllReduce)](const Tensor& values) {
            launch({"sum over ranks", 2 * values.bytes()}, device,
                   [=, data = values.raw(), size = values.count(),
                    type = values.dtype() == DType::f64 ? ncclFloat64 : ncclFloat32] {
                     check(all_reduce(data, data, size, type, ncclSum, communicator.get(),
                                      gpu::stream()));
                   });
          }};
}

}  // namespace dtunet::kernels
