#pragma once

#include <deque>
#include <optional>
#include <span>

#include "io/volume/grid.hpp"
#include "models/model_file.hpp"
#include "vessel/geometry/skeleton.hpp"
#include "vessel/graph/build.hpp"
#include "vessel/inference/sliding_windows.hpp"
#include "vessel/inference/stopwatch.hpp"
#include "vessel/preprocess/preprocessor.hpp"

namespace dtunet::vessel {

struct ExtractOptions {
  Device device = Device::cpu();
  DType precision = DType::f32;
  std::optional<double> overlap = std::nullopt;  // instead of the model's
  bool mirror = false;
  bool brain_mask = true;  // if the model asks for one and none is given
  Thinning thinning = Thinning::parallel;
  bool network_centerline = false;  // thin the network's second output, and not the lumen
  std::optional<GraphOptions> graph = GraphOptions{};  // absent for no graph
  bool force = false;                                  // keep a result that no angiogram gives
  bool results_on_cpu = true;                          // else they stay where they were computed

  bool operator==(const ExtractOptions&) const = default;
};

struct ExtractionFacts {
  MaskKind mask = MaskKind::none;
  std::array<float, 2> intensity_range{};  // what the first model saw as 0 and 1, unless Z-scores
  bool resampled = false;
  int64_t windows = 0;
  int64_t skipped_windows = 0;
  int64_t components = 0;
  int64_t lumen_voxels = 0;
  int64_t centerline_voxels = 0;
};

struct Extraction {
  /// u8 on the scan's own grid.
  Tensor lumen;
  Tensor centerline;
  Tensor searched;  // the mask that limited the search, if one did
  Graph graph;
  ExtractionFacts facts;
};

/// The main job: from an angiogram to its lumen, centerlines and graph. One serves any number of
/// scans, from the thread that made it.
class Extractor {
 public:
  Extractor(const models::Model& model, const ExtractOptions& options);

  /// An ensemble of one modality and target. Each model preprocesses in its own way, their
  /// probabilities are averaged on the scan's grid, and the first one's settings do the rest.
  Extractor(std::span<const models::Model> models, const ExtractOptions& options);

  /// `scan` is f32 on `grid`. `mask` is u8 on the same grid, or absent. Stages are timed on
  /// `clock`.
  Extraction operator()(const Tensor& scan, const io::Grid& grid, const Tensor& mask,
                        Stopwatch& clock, const Progress& progress = {});

  const models::Settings& settings() const { return members_.front().settings; }

 private:
  struct Member {
    Member(const models::Model& model, const ExtractOptions& options);

    models::Settings settings;
    SlidingWindows windows;
  };
  struct Prediction;
  struct Segmentation;

  Prediction predict(Member& member, Tensor image, const Framing& framing, ExtractionFacts& facts,
                     const Progress& progress) const;
  Prediction average(const Tensor& image, Preprocessor& preprocessor, ExtractionFacts& facts,
                     const Progress& progress);
  Segmentation segment(const Prediction& prediction, const Framing& framing, const io::Grid& grid,
                       ExtractionFacts& facts) const;

  bool holds_two_volumes() const { return members_.size() > 1 || options_.network_centerline; }

  ExtractOptions options_;
  std::deque<Member> members_;
};

}  // namespace dtunet::vessel
