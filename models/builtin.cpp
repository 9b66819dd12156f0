#include "models/builtin.hpp"

#include "io/files/embed.hpp"

DTUNET_EMBED(ct, "ct.safetensors")
DTUNET_EMBED(mr, "mr.safetensors")

namespace dtunet::models {

std::optional<std::span<const std::byte>> builtin_model_bytes(std::string_view name) {
  if (name == "ct") return embedded_ct();
  if (name == "mr") return embedded_mr();
  return std::nullopt;
}

}  // namespace dtunet::models
