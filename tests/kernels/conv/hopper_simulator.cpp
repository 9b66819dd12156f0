#include "tests/kernels/conv/hopper_simulator.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>
#include <random>

#include <ucontext.h>

#include "kernels/device/extent.hpp"
#include "tensor/error.hpp"

namespace dtunet::test {
namespace {

constexpr uint32_t kSharedBase = 1024;  // the hardware keeps the first kilobyte
constexpr size_t kStackBytes = 64 << 10;

struct Barrier {
  int arrivals = 0;
  int pending = 0;
  int bytes = 0;
  int phase = 0;

  void change(int arrived, int more_bytes) {
    pending -= arrived;
    bytes += more_bytes;
    if (pending < 0) fail("a barrier had more arrivals than it was set up for");
    if (pending > 0 || bytes != 0) return;
    pending = arrivals;
    ++phase;
  }
};

/// XORs the index of a 16-byte piece with the address bits from 128 bytes up.
uint32_t swizzled(uint32_t address, uint32_t swizzle_bytes) {
  return address ^ (address >> 3 & (swizzle_bytes - 16));
}

struct Fiber {
  ucontext_t context{};
  std::function<bool()> ready = [] { return true; };
  bool done = false;
};

}  // namespace

struct SimulatedBlock {
  const SimulatedLaunch& launch;
  const std::function<void(SimulatedThread&)>& kernel;
  int index;
  int slice;

  // Full of NaN, so that reading what nobody wrote shows.
  std::vector<BFloat16> shared = std::vector<BFloat16>(launch.shared_bytes / 2, BFloat16(NAN));
  std::map<uint32_t, Barrier> barriers{};
  std::vector<Fiber> fibers = std::vector<Fiber>(launch.threads);
  std::vector<int> warp_meetings = std::vector<int>(launch.threads / 32);
  std::vector<float> offered = std::vector<float>(launch.threads);
  int block_meetings = 0;
  ucontext_t scheduler{};
  int running = 0;
  std::exception_ptr error{};

  BFloat16& at(uint32_t address) { return shared.at((address - kSharedBase) / 2); }

  void wait(std::function<bool()> ready) {
    fibers[running].ready = std::move(ready);
    swapcontext(&fibers[running].context, &scheduler);
  }

  void meet(int& arrivals, int size) {
    const int goal = (arrivals++ / size + 1) * size;
    wait([&arrivals, goal] { return arrivals >= goal; });
  }

  /// Row `row` of the operand that a descriptor names: its 16 elements along K.
  std::array<float, 16> operand_row(uint64_t descriptor, uint32_t row, bool transposed) {
    const auto field = [&](int bit) {
      return static_cast<uint32_t>(descriptor >> bit & 0x3fff) << 4;
    };
    const uint32_t swizzle = std::array<uint32_t, 4>{16, 128, 64, 32}[descriptor >> 62];
    std::array<float, 16> values{};
    if (transposed) {
      if (swizzle == 16) fail("transposed operands are simulated only with a swizzle");
      const uint32_t first = field(0) + 2 * row / swizzle * field(16) + 2 * row % swizzle;
      for (uint32_t k = 0; k < 16; ++k)
        values[k] = at(swizzled(first + k / 8 * field(32) + k % 8 * swizzle, swizzle));
      return values;
    }
    const uint32_t start = field(0) + row / 8 * field(32) + row % 8 * swizzle;
    for (uint32_t half = 0; half < 2; ++half) {
      const uint32_t piece = swizzled(start + half * (swizzle == 16 ? field(16) : 16), swizzle);
      std::copy_n(&at(piece + 14) - 7, 8, values.begin() + 8 * half);
    }
    return values;
  }

  void run(std::byte* stacks);
};

namespace {

SimulatedBlock* current_block = nullptr;

void run_fiber() {
  SimulatedBlock& block = *current_block;
  const int thread = block.running;
  try {
    SimulatedThread machine(block, thread);
    block.kernel(machine);
  } catch (...) {
    block.error = std::current_exception();
  }
  block.fibers[thread].done = true;
}

void prepare(ucontext_t& context, std::byte* stack, ucontext_t& then) {
  getcontext(&context);
  context.uc_stack = {stack, 0, kStackBytes};
  context.uc_link = &then;
  makecontext(&context, run_fiber, 0);
}

}  // namespace

void SimulatedBlock::run(std::byte* stacks) {
  current_block = this;
  for (size_t i = 0; i < fibers.size(); ++i)
    prepare(fibers[i].context, stacks + i * kStackBytes, scheduler);

  // A warp drawn at random runs until it blocks, so that warps drift as far apart as barriers
  // allow.
  std::mt19937 random(index + 1000 * slice);
  std::vector<int> warps(warp_meetings.size());
  std::iota(warps.begin(), warps.end(), 0);
  const auto run_warp = [&](int warp) {
    bool moved = false;
    for (running = 32 * warp; running < 32 * (warp + 1); ++running) {
      if (fibers[running].done || !fibers[running].ready()) continue;
      swapcontext(&scheduler, &fibers[running].context);
      if (error) std::rethrow_exception(error);
      moved = true;
    }
    return moved;
  };
  for (bool moved = true; moved;) {
    moved = false;
    std::shuffle(warps.begin(), warps.end(), random);
    for (const int warp : warps) {
      while (run_warp(warp)) moved = true;
    }
  }
  if (!std::ranges::all_of(fibers, &Fiber::done)) fail("deadlock in block {}", index);
}

int SimulatedThread::block() const { return block_.index; }
int SimulatedThread::blocks() const { return block_.launch.blocks; }
int SimulatedThread::slice() const { return block_.slice; }
uint32_t SimulatedThread::shared_address() { return kSharedBase; }

float SimulatedThread::exchange(float value, int bits) {
  block_.offered[thread_] = value;
  block_.meet(block_.warp_meetings[thread_ / 32], 32);
  const float other = block_.offered[thread_ ^ bits];
  block_.meet(block_.warp_meetings[thread_ / 32], 32);
  return other;
}

void SimulatedThread::copy_16_bytes(int offset, const void* from) {
  if (offset % 16 != 0 || reinterpret_cast<uintptr_t>(from) % 16 != 0)
    fail("a misaligned 16-byte copy");
  std::copy_n(static_cast<const BFloat16*>(from), 8, &block_.at(kSharedBase + offset + 14) - 7);
}

void SimulatedThread::publish_shared() {
  block_.meet(block_.block_meetings, block_.launch.threads);
}

void SimulatedThread::barrier_init(uint32_t barrier, int arrivals) {
  if (barrier % 8 != 0) fail("a misaligned barrier");
  std::fill_n(&block_.at(barrier + 6) - 3, 4, BFloat16(NAN));
  block_.barriers[barrier] = {arrivals, arrivals};
}

void SimulatedThread::barrier_arrive(uint32_t barrier) { block_.barriers.at(barrier).change(1, 0); }

void SimulatedThread::barrier_expect(uint32_t barrier, int bytes) {
  block_.barriers.at(barrier).change(1, bytes);
}

void SimulatedThread::barrier_wait(uint32_t barrier, int parity) {
  block_.wait([&state = block_.barriers.at(barrier), parity] { return state.phase % 2 != parity; });
}

void SimulatedThread::load_tile(uint32_t to, uint32_t barrier, bool second, int channel, int x,
                                int y, int z, int n) {
  const SimulatedLaunch& launch = block_.launch;
  load_box(to, barrier, second ? launch.second_input : launch.first_input,
           second ? launch.second_box : launch.first_box, channel, x, y, z, n);
}

void SimulatedThread::load_weights(uint32_t to, uint32_t barrier, int tap, int chunk, int slice) {
  load_box(to, barrier, block_.launch.weights, block_.launch.weight_box, 0, 0, tap, chunk, slice);
}

void SimulatedThread::load_box(uint32_t to, uint32_t barrier, const Tensor& input,
                               kernels::hopper::TileBox box, int channel, int x, int y, int z,
                               int n) {
  const auto extent = kernels::Extent::of(input);
  const int64_t channels = input.size(-1);
  if (to % 128 != 0 || channels % 8 != 0) fail("a misaligned tile load");
  const std::span<const BFloat16> values = input.span<const BFloat16>();
  for (int i = 0; i < box.bytes() / 2; ++i) {
    const int c = channel + i % box.channels;
    const int column = x + i / box.channels % box.width;
    const int row = y + i / box.channels / box.width % box.height;
    const int plane = z + i / box.channels / box.width / box.height;
    const bool inside = c < channels && n < input.size(0) && extent.contains(plane, row, column);
    block_.at(swizzled(to + 2 * i, 2 * box.channels)) =
        inside ? values[extent.offset(n, plane, row, column) * channels + c] : BFloat16(0);
  }
  block_.barriers.at(barrier).change(0, -box.bytes());
}

void SimulatedThread::queue(Product product) {
  if (!fenced_) fail("wgmma without a fence before it");
  queued_.push_back(product);
}

void SimulatedThread::multiply_queued() {
  const uint32_t lane = thread_ % 32;
  const uint32_t first_row = thread_ / 32 % 4 * 16 + lane / 4;
  for (const auto& [accumulators, a, b, transposed] : queued_) {
    const std::array rows{block_.operand_row(a, first_row, transposed),
                          block_.operand_row(a, first_row + 8, transposed)};
    for (uint32_t i = 0; i < accumulators.size() / 2; ++i) {
      const auto column = block_.operand_row(b, i / 2 * 8 + lane % 4 * 2 + i % 2, transposed);
      for (int r = 0; r < 2; ++r) {
        accumulators[i / 2 * 4 + 2 * r + i % 2] +=
            std::inner_product(column.begin(), column.end(), rows[r].begin(), 0.0F);
      }
    }
  }
  queued_.clear();
  fenced_ = false;
  block_.meet(block_.warp_meetings[thread_ / 32], 32);
}

void simulate(const SimulatedLaunch& launch, const std::function<void(SimulatedThread&)>& kernel) {
  const Tensor stacks = Tensor::empty({launch.threads, kStackBytes}, DType::u8);
  for (int slice = 0; slice < launch.slices; ++slice) {
    for (int index = 0; index < launch.blocks; ++index) {
      SimulatedBlock{launch, kernel, index, slice}.run(static_cast<std::byte*>(stacks.raw()));
    }
  }
}

}  // namespace dtunet::test
