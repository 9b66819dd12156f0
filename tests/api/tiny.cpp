#include "tests/api/tiny.hpp"

#include "models/model_file.hpp"
#include "tests/support/support.hpp"

namespace dtunet::test {

io::Bytes tiny_model_file() {
  models::Model model =
      models::import_weights(fixture("dtunet4.weights.safetensors"), {.window = {{8, 8, 8}}});
  model.settings.least_component_voxels = 0;
  model.settings.threshold = 0.46;
  return models::encode_model(model);
}

api::Model tiny_model() {
  const io::Bytes file = tiny_model_file();
  return {file.data(), file.size()};
}

api::Volume view_of(const Tensor& voxels, const io::Grid& grid) {
  api::Affine affine{};
  for (int i = 0; i < 12; ++i) affine[i] = grid.to_world.rows[i / 4][i % 4];
  affine[15] = 1;
  api::Volume volume = voxels.dtype() == DType::u8
                           ? api::dense_volume(voxels.data<uint8_t>(), grid.size, affine)
                           : api::dense_volume(voxels.data<float>(), grid.size, affine);
  volume.memory = voxels.device().is_cuda() ? DTUNET_GPU : DTUNET_HOST;
  return volume;
}

Found extract(api::Context& context, const Tube& tube, const api::ExtractOptions& options) {
  const std::vector<uint8_t> unwritten(tube.image.count(), 7);
  Found found{unwritten, unwritten, 0};
  const api::Extraction result = context.extract(
      view_of(tube.image, tube.grid), api::dense_volume(found.lumen.data(), tube.grid.size),
      api::dense_volume(found.centerline.data(), tube.grid.size), options);
  if (result.graph) found.length_mm = result.graph->totals().length_mm;
  return found;
}

dtunet_status status_of(const std::function<void()>& action) {
  try {
    action();
    return DTUNET_OK;
  } catch (const api::Error& error) {
    return error.status();
  }
}

}  // namespace dtunet::test
