#include "vessel/evaluation/tables.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "io/text/csv.hpp"
#include "io/text/json.hpp"

namespace dtunet::vessel::evaluation {
namespace {

using Json = nlohmann::ordered_json;

/// One field of each result.
template <class Result, class Field>
Scores column(const std::vector<Measured<Result>>& results, Field Result::* field) {
  Scores scores;
  for (const auto& [measure, result] : results)
    scores.push_back({measure, static_cast<double>(result.*field)});
  return scores;
}

using NamedScores = std::vector<std::pair<std::string, Scores>>;

NamedScores spreads_of(const Cohort& cohort) {
  return {{"mean", column(cohort.spreads, &Spread::mean)},
          {"sd", column(cohort.spreads, &Spread::sd)},
          {"n", column(cohort.spreads, &Spread::cases)}};
}

NamedScores tests_of(const Study& study) {
  return {{"pairs", column(study.tests, &PairedTest::pairs)},
          {"difference", column(study.tests, &PairedTest::difference)},
          {"p_t", column(study.tests, &PairedTest::p_t)},
          {"p_wilcoxon", column(study.tests, &PairedTest::p_wilcoxon)}};
}

/// The groups or the names that occur, in their order.
std::vector<std::string> distinct(const Scores& scores, std::string Measure::* part) {
  std::vector<std::string> found;
  for (const auto& score : scores) {
    if (std::ranges::count(found, score.measure.*part) == 0) found.push_back(score.measure.*part);
  }
  return found;
}

double value_in(const Scores& scores, const std::string& group, const std::string& name) {
  for (const auto& [measure, value] : scores) {
    if (measure.group == group && measure.name == name) return value;
  }
  return NAN;
}

Json json_of(const Scores& scores, Json object = Json::object()) {
  for (const auto& [measure, value] : scores) {
    (measure.group.empty() ? object : object["groups"][measure.group])[measure.name] =
        value == std::floor(value) ? Json(std::llround(value)) : Json(value);
  }
  return object;
}

Json json_of(const Method& method) {
  Json json;
  for (const auto& [name, scores] : spreads_of(method.cohort))
    (name == "mean" ? json : json[name]) = json_of(scores);
  for (const char* list : {"cases", "empty", "missing", "unpaired", "failed"})
    json[list] = Json::array();
  for (const CaseScores& one : method.cohort.cases) {
    json["cases"].push_back(json_of(one.scores, {{"name", one.name}}));
    if (one.empty) json["empty"].push_back(one.name);
    if (one.missing) json["missing"].push_back(one.name);
  }
  for (const auto& path : method.unpaired) json["unpaired"].push_back(path.filename().native());
  for (const auto& [name, error] : method.failed)
    json["failed"].push_back({{"name", name}, {"error", error}});
  return json;
}

std::string shown(double value) {
  if (std::isnan(value)) return "-";
  return fmt::format("{:.{}f}", value, value == std::floor(value) ? 0 : 4);
}

using Rows = std::vector<std::vector<std::string>>;

/// The first column to the left and the others to the right, and a blank line below.
std::string aligned(const Rows& rows) {
  std::vector<size_t> widths(rows[0].size());
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows) {
    text += fmt::format("{:<{}}", row[0], widths[0]);
    for (size_t i = 1; i < row.size(); ++i) text += fmt::format("  {:>{}}", row[i], widths[i]);
    text += '\n';
  }
  return text + '\n';
}

std::string whole_case_table(const Study& study) {
  NamedScores columns = spreads_of(study.method.cohort);
  if (study.against) {
    for (const auto& [name, scores] : spreads_of(study.against->cohort))
      columns.emplace_back(name == "mean" ? "against" : name, scores);
    for (const auto& test : tests_of(study)) columns.push_back(test);
  } else if (study.method.cohort.cases.size() == 1) {
    columns = {{"value", columns[0].second}};
  }
  Rows rows{{"score"}};
  for (const auto& heading : columns) rows[0].push_back(heading.first);
  for (const std::string& name : distinct(columns[0].second, &Measure::name)) {
    rows.push_back({name});
    for (const auto& [heading, scores] : columns) {
      const double value = value_in(scores, "", name);
      const bool tiny = value != 0 && std::abs(value) < 1e-4;
      rows.back().push_back(tiny ? fmt::format("{:.1e}", value) : shown(value));
    }
  }
  return aligned(rows);
}

std::string group_table(Scores means) {
  std::erase_if(means, [](const auto& score) { return score.measure.group.empty(); });
  if (means.empty()) return "";
  const std::vector<std::string> names = distinct(means, &Measure::name);
  Rows rows{{"group"}};
  rows[0].insert(rows[0].end(), names.begin(), names.end());
  for (const std::string& group : distinct(means, &Measure::group)) {
    rows.push_back({group});
    for (const std::string& name : names)
      rows.back().push_back(shown(value_in(means, group, name)));
  }
  return aligned(rows);
}

std::string tally(const Method& method) {
  const std::vector<CaseScores>& cases = method.cohort.cases;
  return fmt::format("{}: {} scored, {} of them empty; {} failed, {} unpaired\n",
                     method.predictions.native(), cases.size(),
                     std::ranges::count(cases, true, &CaseScores::empty), method.failed.size(),
                     method.unpaired.size());
}

}  // namespace

std::string to_json(const Study& study) {
  Json json = json_of(study.method);
  if (study.against) {
    json["against"] = json_of(*study.against);
    for (const auto& [name, scores] : tests_of(study)) json["paired"][name] = json_of(scores);
  }
  return io::json_text(json);
}

std::string to_csv(const Study& study) {
  const std::vector<std::string> names =
      distinct(column(study.method.cohort.spreads, &Spread::mean), &Measure::name);
  std::string csv = fmt::format("row,method,case,group,{}\n", fmt::join(names, ","));
  const auto add = [&](const std::string& row, const std::string& method, const std::string& name,
                       const Scores& scores) {
    for (const std::string& group : distinct(scores, &Measure::group)) {
      csv += fmt::format("{},{},{},{}", row, io::csv_text(method), io::csv_text(name),
                         io::csv_text(group.empty() ? "all" : group));
      for (const std::string& score : names) {
        const double value = value_in(scores, group, score);
        csv += std::isnan(value) ? "," : fmt::format(",{:.7g}", value);
      }
      csv += '\n';
    }
  };
  const auto add_method = [&](const Method& method) {
    for (const CaseScores& one : method.cohort.cases)
      add(one.missing ? "missing"
          : one.empty ? "empty"
                      : "case",
          method.predictions, one.name, one.scores);
    for (const auto& [row, scores] : spreads_of(method.cohort))
      add(row, method.predictions, "", scores);
  };
  add_method(study.method);
  if (study.against) add_method(*study.against);
  for (const auto& [row, scores] : tests_of(study)) add(row, "", "", scores);
  return csv;
}

std::string to_text(const Study& study) {
  const Cohort& cohort = study.method.cohort;
  if (cohort.cases.empty()) return "";
  return whole_case_table(study) + group_table(column(cohort.spreads, &Spread::mean)) +
         tally(study.method) + (study.against ? tally(*study.against) : "");
}

}  // namespace dtunet::vessel::evaluation
