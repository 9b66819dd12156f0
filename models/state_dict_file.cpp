#include "models/state_dict_file.hpp"

#include "io/files/output_files.hpp"
#include "io/safetensors.hpp"

namespace dtunet::models {

void save_file(const layers::StateDict& state, const std::filesystem::path& path) {
  io::OutputFiles files;
  files.add(path, io::encode_safetensors({state, {}}));
  files.commit();
}

layers::StateDict load_file(const std::filesystem::path& path) {
  return io::read_safetensors(path).tensors;
}

}  // namespace dtunet::models
