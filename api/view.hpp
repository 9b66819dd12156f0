#pragma once

#include <string>

#include "api/dtunet.h"
#include "api/strided.hpp"
#include "io/volume/grid.hpp"

namespace dtunet::embedding {

/// A caller's volume, checked.
class View {
 public:
  /// `first` is the volume whose affine stands in for one of zeros, if there is one.
  View(const dtunet_volume* given, std::string name, const View* first = nullptr);

  /// One that will be written, and lies on `first`'s grid. `type` is uint8 or float32.
  static View output(const dtunet_volume* given, std::string name, const View& first,
                     dtunet_type type = DTUNET_UINT8);

  const io::Grid& grid() const { return grid_; }
  int64_t voxels() const { return element_count(grid_.shape()); }
  bool on_device() const { return volume_.memory == DTUNET_GPU; }

  // `gpu` is the context's device, on which a buffer that is not the host's must lie.
  void expect_reachable(Device gpu) const;
  /// A copy [k, j, i] on `target`: a scan's f32 values, or a u8 mask, as from a file.
  Tensor read(DType dtype, Device target, Device gpu) const;
  /// An f32 copy [k, j, i] on `gpu`. Unlike a scan's, the type's sign is never doubted.
  Tensor read_as_given(Device gpu) const;
  /// The mask in the axis order of `first`. Fails unless both are the same voxels.
  Tensor read_mask_like(const View& first, Device target, Device gpu) const;
  /// Likewise as f32 labels, on the CPU.
  Tensor read_labels_like(const View& first, Device gpu) const;
  void write(const Tensor& voxels, Device gpu) const;

 private:
  Tensor gathered(dtunet_type type, DType dtype, Device target, Device gpu) const;
  Tensor labels_of(const Tensor& values) const;
  Tensor in_order_of(const View& first, const Tensor& voxels) const;

  std::string name_;
  dtunet_volume volume_;
  io::Grid grid_;
};

}  // namespace dtunet::embedding
