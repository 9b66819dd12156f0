#pragma once

#include <string>
#include <vector>

#include "vessel/graph/totals.hpp"
#include "vessel/inference/extractor.hpp"

namespace dtunet::vessel {

/// What was done to one scan and what came of it: the contents of NAME_summary.json.
struct Summary {
  std::string name;
  std::string scan;  // without its folder, like every name in a result
  io::Grid grid;
  std::vector<std::string> models;
  std::string why_this_model;
  models::Settings settings;  // of the first model
  ExtractOptions options;
  ExtractionFacts facts;
  GraphTotals graph;
  std::optional<double> atlas_similarity;
  Stopwatch::Laps seconds;
  std::vector<std::string> warnings;

  /// What a reader must know to understand the files; empty for a model of the lumen.
  std::string note() const;
  std::string to_json() const;
  /// Labels and values for the report.
  std::vector<std::pair<std::string, std::string>> facts_to_show() const;
};

/// As "a + b".
std::string ensemble_name(const std::vector<std::string>& models);

}  // namespace dtunet::vessel
