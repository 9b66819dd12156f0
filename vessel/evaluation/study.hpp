#pragma once

#include <filesystem>
#include <optional>

#include "io/centerlines/centerlines.hpp"
#include "vessel/evaluation/cohort.hpp"
#include "vessel/jobs/given_masks.hpp"

// From files to scores.
namespace dtunet::vessel::evaluation {

struct StudyRequest {
  using Path = std::filesystem::path;

  // All files, or all folders.
  Path predicted;
  Path truth;
  std::optional<Path> against;  ///< the predictions of a second method

  Kind predicted_kind = Kind::untold;
  Kind truth_kind = Kind::untold;
  std::optional<io::Coordinates> coordinates;  ///< of centerline files that state none
  std::vector<double> thresholds_mm = ScoreOptions().thresholds_mm;
  bool by_radius = false;
  bool only_predicted = false;  ///< leave out the cases that have no prediction

  // What the truth's data set says.
  std::optional<int> ignored_label;
  LabelClasses classes;
  std::optional<io::Coordinates> truth_coordinates;  ///< `coordinates` goes before it

  // A file for all cases, or a folder with one for each.
  std::optional<Path> region;
  std::optional<Path> territories;
  std::optional<Path> territory_names;  ///< else territories.tsv, beside the label volumes

  std::optional<Path> csv;
  std::optional<Path> pictures;  ///< a folder
};

struct Method {
  struct Failure {
    std::string name;
    std::string error;
  };

  std::filesystem::path predictions;
  Cohort cohort;
  std::vector<std::filesystem::path> unpaired;  ///< not among the cohort's cases
  std::vector<Failure> failed;  ///< among them as missing, if the prediction is at fault
};

struct Study {
  Method method;
  std::optional<Method> against;
  std::vector<Measured<PairedTest>> tests;
};

class StudyListener {
 public:
  virtual ~StudyListener() = default;
  virtual void progressed(int64_t done, int64_t total) = 0;
  virtual void warn(const std::vector<std::string>& messages) = 0;
  virtual void failed(const std::string& message) = 0;
};

/// Scores every case that has a truth, and writes the files. If a case fails, the rest go on.
Study run_study(const StudyRequest& request, StudyListener& listener);

}  // namespace dtunet::vessel::evaluation
