#pragma once

namespace dtunet::train {

/// Where patches lie and how they are augmented, besides flips and the elastic deformation.
enum class Augmentation {
  dtunet,  // a fixed list of patches that are rich in vessels
  nnunet,  // random patches, with nnU-Net's rotation, scaling and changes of intensity
  none,    // random patches
  affine   // random patches, most of them rotated and scaled: backgrounds to paint on
};

/// What a batch holds as its centerline.
enum class LineTarget {
  none,  // zeros
  thin,
  tube  // Skeleton Recall's: the thin line, widened within the lumen
};

}  // namespace dtunet::train
