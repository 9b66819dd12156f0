#pragma once

#include <filesystem>
#include <string>

#include "io/volume/grid.hpp"

namespace dtunet::vessel {

/// An atlas's arterial territories. Arteries run beside the tissue that they feed, so the labels
/// are spread over ventricles, cisterns and the brain's surface.
struct TerritoryMap {
  TerritoryMap(const std::filesystem::path& volume, const std::filesystem::path& table_of_names);

  /// u8, on the CPU.
  Tensor labels;
  io::Grid grid;
  /// By label; empty for one that is no artery's.
  std::vector<std::string> names;
  std::filesystem::path table;
  std::vector<std::string> warnings;
};

}  // namespace dtunet::vessel
