#pragma once

#include <variant>
#include <vector>

#include "kernels/runtime/process_group.hpp"

// Losses over the voxels of all ranks' batches that lie in the region. Each is a function of a few
// sums, so one pass gives the value and one more all the gradients.
namespace dtunet::kernels {

/// A weighted sum of one minus each of four scores. The outputs are a lumen and, if there are two,
/// a centerline; the u8 labels are the same. Those of weight 0 may be left out.
struct Overlaps {
  double lumen_dice = 0;
  double centerline_dice = 0;
  double cldice = 0;
  double skeleton_recall = 0;  // the share of the true centerline that the lumen covers

  bool squares = false;     // Dice has squares in the denominator
  bool per_sample = false;  // the mean of each sample's loss, not the loss of the batch as a whole
  bool on_logits = true;    // or else on probabilities

  /// One f32 from 0 to 1, or absent for 1: the share of clDice's weight that is in force. The rest
  /// goes to the lumen's Dice. It is a tensor, so that it can change between replays.
  Tensor cldice_onset{};
};

/// The mean for the sigmoid of one output, against one f32 label.
struct SquaredError {};

/// The mean for the sigmoid of one output, against one u8 label.
struct CrossEntropy {};

struct LossInputs {
  std::variant<Overlaps, SquaredError, CrossEntropy> kind;
  std::vector<Tensor> outputs;
  std::vector<Tensor> labels;  // of the outputs' shape
  Tensor region;               // u8, likewise; absent if every voxel counts
};

struct Loss {
  Tensor value;   // no axes, in the type of the outputs' sums
  Tensor slopes;  // the value's derivative by each sum
};

Loss loss(const LossInputs& inputs, const ProcessGroup& process_group);

/// A gradient for each output, from `dy`, the value's.
std::vector<Tensor> loss_backward(const Tensor& dy, const LossInputs& inputs, const Tensor& slopes);

}  // namespace dtunet::kernels
