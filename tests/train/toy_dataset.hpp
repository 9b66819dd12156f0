#pragma once

#include <cmath>
#include <filesystem>
#include <string>

#include "io/files/output_files.hpp"
#include "io/volume/volume.hpp"
#include "kernels/device/extent.hpp"
#include "kernels/device/random.cuh"

namespace dtunet::test {

/// Creates the file's folder too.
inline void write_volume(const std::filesystem::path& path, const Tensor& voxels,
                         const io::Grid& grid) {
  io::OutputFiles files;
  files.add(path, io::encode_volume(path, voxels, io::make_volume(voxels, grid)));
  files.commit();
}

/// A synthetic MR scan of about 24 x 24 x 16 voxels: two bright tubes that do not touch, in noise.
struct ToyCase {
  explicit ToyCase(int index)
      : grid{{24 + index % 3, 24 + index % 2, 16}, io::Affine::scaling({0.5, 0.5, 0.5})},
        image(Tensor::empty(grid.shape(), DType::f32)),
        lumen(Tensor::empty(grid.shape(), DType::u8)) {
    const auto random = [=](int64_t counter) { return kernels::random_unit(index, counter); };
    const kernels::Extent size = kernels::Extent::of(image);
    for (int64_t at = 0; at < size.voxels(); ++at) {
      const int64_t row = at / size.w;
      const int64_t slice = row / size.h;
      const auto x = static_cast<float>(at % size.w);
      const auto y = static_cast<float>(row % size.h);
      const auto z = static_cast<float>(slice);
      const float along_x =
          std::hypot(y - 8 - 8 * random(0) - (random(1) - 0.5F) * (x - 12), z - 4);
      const float along_y =
          std::hypot(x - 8 - 8 * random(2) - (random(3) - 0.5F) * (y - 12), z - 11);
      const bool inside = along_x < 2.3F || along_y < 1.8F;
      lumen.data<uint8_t>()[at] = inside;
      image.data<float>()[at] = (inside ? 500.0F : 200.0F) + 150 * random(4 + at);
    }
  }

  io::Grid grid;
  Tensor image;
  Tensor lumen;
};

/// The cases toy0, toy1 and so on, in nnU-Net's layout.
inline void write_toy_dataset(const std::filesystem::path& folder, int cases) {
  for (int index = 0; index < cases; ++index) {
    const ToyCase toy(index);
    const std::string name = "toy" + std::to_string(index);
    write_volume(folder / "imagesTr" / (name + "_0000.nii.gz"), toy.image, toy.grid);
    write_volume(folder / "labelsTr" / (name + ".nii.gz"), toy.lumen, toy.grid);
  }
}

}  // namespace dtunet::test
