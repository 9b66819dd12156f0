#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <string>

#include "io/files/bytes.hpp"
#include "tensor/tensor.hpp"

namespace dtunet::io {

/// The contents of a safetensors file.
struct TensorFile {
  std::map<std::string, Tensor> tensors;
  std::map<std::string, std::string> metadata;
};

/// The tensors are copies, on the CPU.
TensorFile parse_safetensors(std::span<const std::byte> bytes, const std::string& name_for_errors);
TensorFile read_safetensors(const std::filesystem::path& path);

/// The same contents give the same bytes. The tensors may be on any device.
Bytes encode_safetensors(const TensorFile& file);

}  // namespace dtunet::io
