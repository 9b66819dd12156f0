#include "cli/volume_job.hpp"

#include "io/volume/volume_names.hpp"
#include "kernels/topology/components.hpp"
#include "tensor/error.hpp"

namespace dtunet::cli {

void VolumeJob::add_options(CLI::App& command, const std::string& input_name,
                            const std::string& input_description) {
  command.add_option(input_name, input, input_description)->required();
  command.add_option("-o,--output", output, "A NIfTI, NRRD or MetaImage file")->required();
  add_overwrite_option(command);
}

Json VolumeJob::run(Session& session, const Reader& read,
                    const std::function<Tensor(const Tensor&, const io::Grid&)>& work) const {
  const Device device = session.device_for_a_short_job();
  std::vector<std::filesystem::path> inputs = other_inputs;
  inputs.emplace_back(input);
  io::OutputFiles outputs(inputs, io::Origin::of_file(input));
  io::check_volume_output_name(output);
  outputs.check(output);
  for (const std::filesystem::path& other : other_outputs) {
    outputs.check(other);
    if (weakly_canonical(absolute(other)) == weakly_canonical(std::filesystem::absolute(output)))
      fail("{}: is named for two outputs; give each its own file", output);
  }

  const io::Volume volume = read(input);
  session.console.warn(volume.warnings);
  if (read_other_inputs) read_other_inputs(volume.grid);
  const Tensor mask = about(input, [&] {
    io::expect_measurable(volume);
    return work(volume.voxels.to(device), volume.grid);
  });
  io::add_volume(outputs, output, mask, volume);
  if (add_other_outputs) add_other_outputs(outputs, volume);
  outputs.commit();

  const int64_t voxels = kernels::count_foreground(mask);
  session.console.note(fmt::format("{}: {} voxels", output, voxels));
  return {{"output", output}, {"voxels", voxels}};
}

}  // namespace dtunet::cli
