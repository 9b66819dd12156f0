#include <algorithm>

#include <fmt/ranges.h>

#include "api/boundary.hpp"
#include "api/context.hpp"
#include "kernels/nn/elementwise.hpp"
#include "kernels/volume/permute.hpp"
#include "models/network.hpp"

using namespace dtunet;
using namespace dtunet::embedding;

namespace {

/// A tensor has no place in the world, so any affine will do, and zeros too.
dtunet_volume with_identity_affine(const dtunet_volume* given, std::string_view name) {
  dtunet_volume volume = read_struct(&required(given, name), name);
  volume.struct_size = sizeof volume;
  for (int i = 0; i < 16; ++i) volume.affine[i] = i % 5 == 0 ? 1 : 0;
  return volume;
}

/// The network would refuse it too, but only once it is built, and as a failed job.
void expect_network_size(const io::Grid& grid) {
  if (std::ranges::any_of(grid.size, [](int64_t side) { return side % models::kSizeStep != 0; })) {
    refuse_argument(
        "the input: has {} voxels, but the network halves it three times; pad or crop each side to "
        "a multiple of {}",
        fmt::join(grid.size, " x "), models::kSizeStep);
  }
}

/// A view's tensor is [k, j, i], and the network's D, H and W are i, j and k.
Tensor with_axes_reversed(const Tensor& volume) {
  return kernels::permute(volume, kernels::AxisMap::reversed_order());
}

}  // namespace

dtunet_status dtunet_logits(dtunet_context* context, const dtunet_model* model,
                            const dtunet_volume* input, const dtunet_volume* logits) {
  return guarded([&] {
    const Device device = required(context, "context").device();
    const SharedModel shared = required(model, "model").shared;
    const dtunet_volume given_input = with_identity_affine(input, "the input");
    const dtunet_volume given_output = with_identity_affine(logits, "the output");
    const View source(&given_input, "the input");
    expect_network_size(source.grid());
    const View output = View::output(&given_output, "the output", source, DTUNET_FLOAT32);
    context->run({&source, &output}, [&] {
      layers::Parameters parameters(shared->weights, context->precision(), device);
      const models::Network network = make_network(parameters, shared->settings.architecture);
      const auto [d, h, w] = source.grid().size;
      const Tensor images =
          kernels::convert(with_axes_reversed(source.read_as_given(device)), context->precision());
      const Tensor result =
          network(images.reshape({1, d, h, w, 1}), models::Outputs::first).front().value();
      output.write(with_axes_reversed(kernels::convert(result, DType::f32).reshape({d, h, w})),
                   device);
    });
  });
}
