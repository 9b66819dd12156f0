#pragma once

#include <functional>

#include "cli/command.hpp"
#include "io/files/output_files.hpp"
#include "io/volume/volume.hpp"

namespace dtunet::cli {

/// The frame of a command that turns one volume into a mask on the same grid.
struct VolumeJob {
  std::string input;
  std::string output;
  /// What else the command reads, and no output may replace.
  std::vector<std::filesystem::path> other_inputs;
  /// Reads those that need the input's grid. Unlike the work's, its errors do not name the input.
  std::function<void(const io::Grid& grid)> read_other_inputs;
  /// What else it writes, and how it stages that once the work is done.
  std::vector<std::filesystem::path> other_outputs;
  std::function<void(io::OutputFiles& files, const io::Volume& input)> add_other_outputs;

  void add_options(CLI::App& command, const std::string& input_name,
                   const std::string& input_description);

  using Reader = std::function<io::Volume(const std::filesystem::path&)>;
  /// Returns what --json prints of the result.
  Json run(Session& session, const Reader& read,
           const std::function<Tensor(const Tensor& voxels, const io::Grid& grid)>& work) const;
};

}  // namespace dtunet::cli
