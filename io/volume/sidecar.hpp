#pragma once

#include <filesystem>
#include <string>

namespace dtunet::io {

/// What a scan's files say that it is.
enum class StatedModality { nothing, ct, mr, other };

/// What dtunet takes from a BIDS sidecar.
struct Sidecar {
  StatedModality modality = StatedModality::nothing;
  std::string study{};  // its UID
};

/// Empty if there is no such file or it is no sidecar: other programs leave a NAME.json too.
Sidecar read_sidecar(const std::filesystem::path& path);

}  // namespace dtunet::io
