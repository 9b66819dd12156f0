#include <limits>

#include "kernels/conv/hopper/operands.cuh"
#include "kernels/conv/hopper/wide_plan.hpp"
#include "kernels/device/for_each.cuh"

namespace dtunet::kernels::hopper {
namespace {

constexpr int kChunk = WideTiling::kChunk;

struct PackWideWeights {
  ChunkedWeight weight;
  BFloat16* packed;
  int chunks;
  int columns;  // of a slice

  DTUNET_HD void operator()(int64_t slice, int64_t chunk, int64_t column, int64_t octet,
                            int64_t tap) const {
    const int64_t output = output_of_column(slice * columns + column, WideTiling::kGroup);
    const int64_t row = ((slice * chunks + chunk) * kTaps + tap) * columns + column;
    ChunkedWeight::Octet::store(packed + row * kChunk + 8 * octet,
                                weight.octet(output, chunk, octet, tap));
  }
};

}  // namespace

bool WidePlan::fits(const ConvolutionProblem& problem) {
  return Plan::fits(problem) && problem.mode != ConvMode::stride2 && problem.outputs > 1;
}

WidePlan::WidePlan(const ConvolutionProblem& problem, int multiprocessors)
    : depth(static_cast<int>(problem.extent.d)),
      height(static_cast<int>(problem.extent.h)),
      width(static_cast<int>(problem.extent.w)),
      first_input_channels(static_cast<int>(problem.inputs[0])),
      outputs(static_cast<int>(problem.outputs)),
      slope(problem.slope),
      across(pieces(width, WideTiling::kSide)),
      down(pieces(height, WideTiling::kSide)),
      deep(pieces(depth, WideTiling::kDepth)),
      bricks(static_cast<int>(problem.batch) * deep * down * across),
      chunks_of_first_input(pieces(first_input_channels, kChunk)),
      chunks(chunks_of_first_input + pieces(problem.all_inputs() - first_input_channels, kChunk)) {
  // A wide slice loads the least for its products, but a small layer needs narrow ones to give
  // every multiprocessor work. Take the one with which the busiest loads the least. A transposed
  // block keeps four parities of its slice, which leaves no registers for a wider one.
  const int widest = problem.mode == ConvMode::transposed ? 32 : 128;
  int64_t least_bytes = std::numeric_limits<int64_t>::max();
  for (WideTiling tried{32}; tried.slice <= widest; tried.slice *= 2) {
    const int count = pieces(outputs, tried.slice);
    const int64_t rounds = pieces(bricks, std::max(1, multiprocessors / count));
    const int64_t bytes = rounds * pieces(count, multiprocessors) * tried.stage_bytes();
    if (bytes >= least_bytes) continue;
    least_bytes = bytes;
    tiling = tried;
    slices = count;
    blocks = pieces(bricks, rounds);
  }
}

Tensor WidePlan::pack(const Filter& filter) const {
  const Device device = filter.weight.device();
  Tensor packed = Tensor::empty(packed_shape(), DType::bf16, device);
  for_each({"pack_wide_weights", 3 * packed.bytes()}, device,
           {slices, chunks, tiling.slice, kChunk / 8, kTaps},
           PackWideWeights{{filter.weight.data<float>(), filter.layout, kChunk,
                            first_input_channels, chunks_of_first_input},
                           packed.data<BFloat16>(),
                           chunks,
                           tiling.slice});
  return packed;
}

}  // namespace dtunet::kernels::hopper
