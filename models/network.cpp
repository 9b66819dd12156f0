#include "models/network.hpp"

#include <memory>

#include "kernels/runtime/expect.hpp"
#include "models/cascade.hpp"
#include "models/dtunet.hpp"
#include "tensor/error.hpp"

namespace dtunet::models {
namespace {

using Kind = Architecture::Kind;

template <class Module>
Network shared(layers::Parameters& parameters, const Architecture& architecture) {
  return [module = std::make_shared<Module>(parameters, architecture)](
             const Variable& images, Outputs outputs) { return (*module)(images, outputs); };
}

}  // namespace

Network make_network(layers::Parameters& parameters, const Architecture& architecture) {
  if (architecture.kind == Kind::cascade) return shared<Cascade>(parameters, architecture);
  if (architecture.kind != Kind::unet) return shared<DTUNet>(parameters, architecture);
  return [unet = std::make_shared<UNet>(parameters, "", 1, architecture.width)](
             const Variable& images, Outputs /*only one*/) {
    expect_halvable(images.value());
    return std::vector{(*unet)({images})};
  };
}

Architecture architecture_of(const layers::StateDict& weights) {
  const Kind unfused = weights.contains("out2.weight") ? Kind::no_fusion : Kind::single_decoder;
  const std::pair<std::string, Kind> heads[] = {
      {"out.weight", weights.contains("fb1.conv1.conv1.weight") ? Kind::dtunet : unfused},
      {"final_conv_1.weight", Kind::unet},
      {Cascade::kSegmentation + "final_conv_1.weight", Kind::cascade}};
  for (const auto& [name, kind] : heads) {
    const auto head = weights.find(name);
    if (head != weights.end() && head->second.rank() == 5) return {kind, head->second.size(1)};
  }
  fail("these are not the weights of a DTUNet, a U-Net or a cascade, which include {}, {} or {}",
       heads[0].first, heads[1].first, heads[2].first);
}

void expect_halvable(const Tensor& images) {
  kernels::expect_activations("the network's input", images);
  if (const auto [d, h, w] = kernels::Extent::of(images);
      d % kSizeStep + h % kSizeStep + w % kSizeStep != 0) {
    fail("the network halves its input three times, so {}x{}x{} must be multiples of {}", d, h, w,
         kSizeStep);
  }
}

}  // namespace dtunet::models
