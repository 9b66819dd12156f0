#pragma once

#include <vector>

#include "layers/attention.hpp"
#include "layers/convolution.hpp"
#include "models/network.hpp"

namespace dtunet::models {

/// The dual-task U-Net of Liu, Su et al.: one encoder, a decoder each for lumen and centerline, and
/// at each level a fusion block through which the decoders share what they have found. The paper's
/// ablations leave out the fusion blocks, or those and the second decoder.
class DTUNet {
 public:
  DTUNet(layers::Parameters& parameters, const Architecture& architecture);

  /// As a `Network`.
  std::vector<Variable> operator()(const Variable& images, Outputs outputs);

 private:
  struct TwoConvolutions {
    TwoConvolutions(layers::Parameters& parameters, const std::string& name, int64_t inputs,
                    int64_t middle, int64_t outputs);
    Variable operator()(std::vector<Variable> inputs);

    layers::Convolution first;
    layers::Convolution second;
  };

  struct Fusion {
    layers::Convolution merge;
    layers::Attention attention;
  };

  struct Decoder {
    TwoConvolutions bridge;
    std::vector<layers::Convolution> grow;  // coarse to fine
    std::vector<TwoConvolutions> refine;
    layers::Convolution head;
  };

  std::vector<TwoConvolutions> encoder_;  // fine to coarse
  std::vector<Fusion> fusions_;           // coarse to fine
  std::vector<Decoder> decoders_;         // lumen, centerline
};

}  // namespace dtunet::models
