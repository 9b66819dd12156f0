#pragma once

#include <functional>

#include "cli/command.hpp"
#include "io/volume.hpp"

namespace dtunet::cli {

/// The frame of a command that turns one volume into a mask on the same grid.
struct VolumeJob {
  std::string input;
  std::string output;

  void add_options(CLI::App& command, const std::string& input_name,
                   const std::string& input_description);

  /// Returns what --json prints of the result.
  Json run(Session& session, io::Volume (*read)(const std::filesystem::path&),
           const std::function<Tensor(const Tensor& voxels, const io::Grid& grid)>& work) const;
};

}  // namespace dtunet::cli
