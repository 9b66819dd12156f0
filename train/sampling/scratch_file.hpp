#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "tensor/tensor.hpp"

namespace dtunet::train {

/// Memory that the system may page out: a mapped file without a name, which is gone however the
/// process ends.
class ScratchFile {
 public:
  /// Creates the folder if need be. An empty path is the system's folder for temporary files.
  explicit ScratchFile(const std::filesystem::path& folder);
  ~ScratchFile();
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;

  /// A copy of a CPU tensor's elements that lasts as long as the file.
  const void* keep(const Tensor& tensor);

 private:
  std::filesystem::path folder_;
  int file_ = -1;
  int64_t size_ = 0;
  std::vector<std::span<std::byte>> mappings_;
};

}  // namespace dtunet::train
