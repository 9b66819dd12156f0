#include <limits>

#include "kernels/conv/hopper/gradient_plan.hpp"
#include "kernels/conv/hopper/operands.cuh"
#include "kernels/device/for_each.cuh"

namespace dtunet::kernels::hopper {
namespace {

/// Writes wgmma's B operands: for each slice, chunk, tap of the plane and 16 input channels, a
/// matrix of 3 * slice columns in 8 x 8 core matrices.
struct PackWeights {
  ChunkedWeight weight;
  BFloat16* packed;
  Tiling tiling;
  int all_chunks;
  ConvMode mode;

  /// Writes one row of a core matrix: eight inputs of column `m` of a third. Taps run fastest, as
  /// they do in the weight.
  DTUNET_HD void operator()(int64_t slice, int64_t chunk, int64_t m, int64_t octet,
                            int64_t tap) const {
    const int64_t output = output_of_column(slice * tiling.slice + m, tiling.slice);
    // The columns' thirds belong to three consecutive output planes.
    const int64_t column =
        (mode == ConvMode::transposed ? tap / 9 : 2 - tap / 9) * tiling.slice + m;
    const int64_t operand =
        ((slice * all_chunks + chunk) * 9 + tap % 9) * (tiling.chunk / 16) + octet / 2;
    const int64_t row = column / 8 * 128 + octet % 2 * 64 + column % 8 * 8;
    ChunkedWeight::Octet::store(packed + operand * 3 * tiling.slice * 16 + row,
                                weight.octet(output, chunk, octet, tap));
  }
};

int stride_of(const ConvolutionProblem& problem) {
  return problem.mode == ConvMode::stride2 ? 2 : 1;
}

}  // namespace

Shape tiled_shape(const ConvolutionProblem& problem, size_t index) {
  Shape shape = problem.input_shape(index);
  shape[3] /= stride_of(problem);
  shape[4] *= stride_of(problem);
  return shape;
}

bool Plan::fits(const ConvolutionProblem& problem) {
  const bool pairs_up = problem.inputs.size() == 1 && problem.extent.w % 2 == 0;
  return problem.dtype == DType::bf16 && (problem.mode != ConvMode::stride2 || pairs_up) &&
         (problem.outputs == 1 || problem.outputs % 8 == 0) &&
         std::ranges::all_of(problem.inputs, [](int64_t channels) { return channels % 8 == 0; }) &&
         problem.batch * problem.output_extent().voxels() <= std::numeric_limits<int>::max();
}

Plan::Plan(const ConvolutionProblem& to_solve, int multiprocessors) : problem(to_solve) {
  // TMA fills a chunk that reaches past the last channel with zeros. Take the wide chunk unless
  // that would multiply more zeros than the narrow one does, or the stages would be too large.
  const auto chunks_of = [&](int chunk) {
    int sum = 0;
    for (const int64_t channels : problem.inputs) sum += pieces(channels, chunk);
    return sum;
  };
  tiling.stride = stride_of(problem);
  tiling.chunk = tiling.stride == 1 && 2 * chunks_of(32) == chunks_of(16) ? 32 : 16;
  tiling.slice = problem.outputs > 16 ? 32 : problem.outputs > 8 ? 16 : 8;
  chunks_of_first_input = pieces(problem.inputs[0], tiling.chunk);
  all_chunks = chunks_of(tiling.chunk);
  slices = pieces(problem.outputs, tiling.slice);

  // Short runs give every multiprocessor work, but each loads its neighbours' edge planes again.
  const Extent& extent = problem.extent;
  const int64_t columns = problem.batch * pieces(extent.h, int64_t{tiling.stride} * kTile) *
                          pieces(extent.w, int64_t{tiling.stride} * kTile);
  const int64_t most_blocks = std::max(1, multiprocessors / slices);
  const bool doubling = problem.mode == ConvMode::transposed;
  const int edge_planes = problem.mode == ConvMode::stride1 ? 2 : 1;
  int64_t least_planes = std::numeric_limits<int64_t>::max();
  for (int64_t length = extent.d; length >= 1; --length) {
    const int64_t items = columns * pieces(extent.d, length);
    const int64_t planes = ceil_div(items, most_blocks) * std::min(length + edge_planes, extent.d);
    // A stride-2 run that starts on an odd plane would have a second edge.
    if (length % tiling.stride != 0 && length < extent.d) continue;
    // A transposed run is walked four times, and a short one stays in L2 meanwhile.
    if (planes > least_planes || (planes == least_planes && !doubling)) continue;
    least_planes = planes;
    run = static_cast<int>(length);
    blocks = static_cast<int>(std::min(items, most_blocks));
  }
}

Tensor Plan::pack(const Filter& filter) const {
  const Device device = filter.weight.device();
  const int operands = 9 * tiling.chunk / 16;
  const int operand_size = 3 * tiling.slice * 16;
  Tensor packed = Tensor::empty({slices, all_chunks, operands, operand_size}, DType::bf16, device);
  for_each({"pack_hopper_weights", 3 * packed.bytes()}, device,
           {slices, all_chunks, tiling.slice, tiling.chunk / 8, kTaps},
           PackWeights{{filter.weight.data<float>(), filter.layout, tiling.chunk,
                        static_cast<int>(problem.inputs[0]), chunks_of_first_input},
                       packed.data<BFloat16>(),
                       tiling,
                       all_chunks,
                       problem.mode});
  return packed;
}

bool Plan::can_measure(const Tensor& bias) const {
  return !bias.defined() && problem.slope == 1 && problem.mode != ConvMode::transposed &&
         problem.outputs > 1;
}

std::vector<Pass> Plan::passes(const Tensor& packed, const Tensor& bias, const Tensor& output,
                               const Tensor& moments) const {
  const int room = (kMostSharedBytes - tiling.shared_bytes(0)) / tiling.weight_bytes_per_chunk();
  const int count = pieces(all_chunks, room);
  std::vector<Pass> list;
  for (int i = 0; i < count; ++i) {
    const int first = all_chunks * i / count;
    const bool last = i + 1 == count;
    list.push_back(
        {.weights = packed.data<BFloat16>() + first * tiling.weight_bytes_per_chunk() / 2,
         .bias = last ? bias.data<float>() : nullptr,
         .output = output.data<BFloat16>(),
         .moments = last ? moments.data<float>() : nullptr,
         .batch = static_cast<int>(problem.batch),
         .depth = static_cast<int>(problem.extent.d),
         .height = pieces(problem.extent.h, tiling.stride),
         .width = pieces(problem.extent.w, tiling.stride),
         .inputs = static_cast<int>(problem.all_inputs()),
         .outputs = static_cast<int>(problem.outputs),
         .run = run,
         .first_chunk = first,
         .chunks = all_chunks * (i + 1) / count - first,
         .chunks_of_first_input = chunks_of_first_input,
         .all_chunks = all_chunks,
         .slope = last ? problem.slope : 1.0F});
  }
  return list;
}

bool GradientPlan::fits(const ConvolutionProblem& problem) {
  return Plan::fits(problem) && problem.mode != ConvMode::transposed && problem.outputs > 1;
}

GradientPlan::GradientPlan(const ConvolutionProblem& problem, int multiprocessors)
    : inputs(static_cast<int>(problem.inputs[0])),
      outputs(static_cast<int>(problem.outputs)),
      brick{stride_of(problem) == 1 && std::max(inputs, outputs) <= 16 ? 16 : 32,
            stride_of(problem)},
      across(pieces(problem.output_extent().w, Brick::kWidth)),
      down(pieces(problem.output_extent().h, Brick::kHeight)),
      deep(pieces(problem.output_extent().d, brick.depth())),
      bricks(static_cast<int>(problem.batch) * deep * down * across),
      chunks(pieces(tiled_shape(problem, 0).back(), brick.channels)),
      slices(chunks * pieces(outputs, brick.channels)),
      // The fewest that take no more waves than a full GPU would, since each costs a share.
      blocks(pieces(bricks, pieces(bricks, std::max(1, multiprocessors / slices)))) {}

}  // namespace dtunet::kernels::hopper
