#pragma once

#include <cstdint>

#include "tensor/host_device.hpp"

namespace dtunet::kernels::hopper {

/// Stages of shared memory that one thread fills by TMA and that warps multiply from, in turn. A
/// stage has a barrier `full`, for which the consumers wait, and one `empty`, for the producer.
/// Each thread has its own copy of this object, and so its own place in the TMA pipeline.
template <class Machine, int Stages, int StageBytes>
class TmaPipeline {
 public:
  /// The stages start where shared memory does. The barriers take 16 bytes a stage.
  DTUNET_DEVICE TmaPipeline(Machine& machine, int barriers_at)
      : machine_(machine), first_(machine.shared_address()), barriers_(first_ + barriers_at) {}

  /// Every thread of the block calls it. It also publishes what they wrote to shared memory.
  DTUNET_DEVICE void set_up(int consumer_warps) {
    if (const int stage = machine_.thread(); stage < Stages) {
      machine_.barrier_init(full(stage), 1);
      machine_.barrier_init(empty(stage), consumer_warps);
    }
    machine_.publish_shared();
  }

  /// The address of the current stage.
  DTUNET_DEVICE uint32_t stage() const { return first_ + stage_ * StageBytes; }

  /// For the producer: once the stage is empty, `load(barrier)` must load exactly `bytes` into it.
  template <class Load>
  DTUNET_DEVICE void fill(int bytes, Load load) {
    machine_.barrier_wait(empty(stage_), parity_ ^ 1);  // which passes at once in the first round
    machine_.barrier_expect(full(stage_), bytes);
    load(full(stage_));
    advance();
  }

  /// For the consumers: once the stage is full, `multiply()` adds to the accumulators, which are
  /// complete on return.
  template <class Accumulators, class Multiply>
  DTUNET_DEVICE void drain(Accumulators& accumulators, Multiply multiply) {
    machine_.barrier_wait(full(stage_), parity_);
    machine_.mma_begin();
    multiply();
    machine_.mma_finish(accumulators);
    if (machine_.thread() % 32 == 0) machine_.barrier_arrive(empty(stage_));
    advance();
  }

 private:
  DTUNET_DEVICE uint32_t full(int stage) const { return barriers_ + 8 * stage; }
  DTUNET_DEVICE uint32_t empty(int stage) const { return barriers_ + 8 * (Stages + stage); }
  DTUNET_DEVICE void advance() {
    if (++stage_ < Stages) return;
    stage_ = 0;
    parity_ ^= 1;
  }

  Machine& machine_;
  const uint32_t first_;
  const uint32_t barriers_;
  int stage_ = 0;
  int parity_ = 0;  // of the round
};

}  // namespace dtunet::kernels::hopper
