#pragma once

#include "api/dtunet.hpp"
#include "io/files/bytes.hpp"
#include "tests/support/tube.hpp"

namespace dtunet::test {

/// The file of a model with few, random weights and windows of 8 voxels. Some of its answers
/// are vessel, and they depend on the scan.
io::Bytes tiny_model_file();
api::Model tiny_model();

/// Of a u8 or f32 tensor on either device.
api::Volume view_of(const Tensor& voxels, const io::Grid& grid);

struct Found {
  std::vector<uint8_t> lumen;
  std::vector<uint8_t> centerline;
  double length_mm;

  bool operator==(const Found&) const = default;
};

Found extract(api::Context& context, const Tube& tube, const api::ExtractOptions& options);

/// The status of the api::Error that `action` throws, and DTUNET_OK if it throws none.
dtunet_status status_of(const std::function<void()>& action);

}  // namespace dtunet::test
