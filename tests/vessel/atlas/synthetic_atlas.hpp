#pragma once

#include <filesystem>
#include <functional>

#include "io/volume/volume.hpp"

// A synthetic head given by formulas, so that any view of it is exact. Unlike the phantom's, it has
// a face and a skull base, which show how it is turned. It is mirror-symmetric.
namespace dtunet::test {

/// From a scan's millimetres to the head's.
using HeadMap = std::function<io::Point(const io::Point&)>;

bool in_synthetic_brain(const io::Point& at);

/// Cubes of `mm` that fill `lengths` about `centre`.
io::Grid grid_about(const io::Point& centre, const io::Point& lengths, double mm);

/// A noisy CT of the head, with its neck and shoulders.
io::Volume scan_synthetic_head(const io::Grid& grid, const HeadMap& to_head);

/// "front" and "back", each left and right, around a ventricle. The labels end 4 mm short of the
/// skull.
void write_synthetic_atlas(const std::filesystem::path& folder);

void save_volume(const std::filesystem::path& path, const Tensor& voxels, const io::Grid& grid);

}  // namespace dtunet::test
