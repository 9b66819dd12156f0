#include "vessel/evaluation/study.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "io/files/output_files.hpp"
#include "tensor/error.hpp"
#include "vessel/evaluation/case_files.hpp"
#include "vessel/evaluation/labels.hpp"
#include "vessel/evaluation/mask_files.hpp"
#include "vessel/evaluation/picture.hpp"
#include "vessel/evaluation/tables.hpp"

namespace dtunet::vessel::evaluation {
namespace {

namespace fs = std::filesystem;

std::optional<MaskFiles> files_at(const std::optional<fs::path>& path,
                                  std::optional<Kind> kind = {}) {
  return path ? std::optional(MaskFiles(*path, kind)) : std::nullopt;
}

class StudyJob {
 public:
  StudyJob(const StudyRequest& request, StudyListener& listener)
      : request_(request),
        listener_(listener),
        predicted_(request.predicted, request.predicted_kind),
        truth_(request.truth, request.truth_kind),
        against_(files_at(request.against, request.predicted_kind)),
        regions_(files_at(request.region)),
        labels_(files_at(request.territories)),
        outputs_(inputs(), io::Origin::of_file(request.predicted)),
        options_{request.thresholds_mm, request.by_radius, {}} {
    if (const auto table = territory_names()) options_.territories = read_territories(*table);
    if (request.csv) outputs_.check(*request.csv);
    if (request.pictures) outputs_.check(picture_path(truth_.all().begin()->first));
  }

  Study run() {
    Study study{
        score_method(request_.predicted, predicted_, request_.pictures.has_value()), {}, {}};
    if (against_) {
      study.against = score_method(*request_.against, *against_, false);
      study.tests = paired_tests(study.method.cohort, study.against->cohort);
    }
    if (request_.csv && !study.method.cohort.cases.empty())
      outputs_.add(*request_.csv, io::bytes_of(to_csv(study)));
    outputs_.commit();
    return study;
  }

 private:
  std::optional<fs::path> territory_names() const {
    if (!labels_) return std::nullopt;
    const fs::path& labels = *request_.territories;
    return request_.territory_names.value_or(
        (labels_->is_folder() ? labels : labels.parent_path()) / "territories.tsv");
  }

  std::vector<fs::path> inputs() const {
    std::vector<fs::path> paths;
    for (const auto& files : {{predicted_}, {truth_}, against_, regions_, labels_}) {
      if (!files) continue;
      for (const auto& file : files->all()) paths.push_back(file.second);
    }
    if (const auto table = territory_names()) paths.push_back(*table);
    return paths;
  }

  fs::path picture_path(const std::string& name) const {
    return *request_.pictures / (name + "_evaluation.png");
  }

  /// The predictions by their truth's name, with an empty path where there is none. The files that
  /// are left over go into `method`.
  std::map<std::string, fs::path> pair_up(const MaskFiles& predictions, Method& method) {
    if (predictions.is_folder() != truth_.is_folder()) {
      fail("{} and {} are a file and a folder; give two files or two folders",
           method.predictions.native(), request_.truth.native());
    }
    std::map<std::string, fs::path> pairs;
    std::set<fs::path> taken;
    for (const auto& [name, truth] : truth_.all()) {
      if (const auto file = predictions.find(name); file && taken.insert(*file).second) {
        pairs[name] = *file;
      } else if (request_.only_predicted) {
        method.unpaired.push_back(truth);
      } else {
        pairs[name] = "";
      }
    }
    if (taken.empty()) {
      fail("{}: no case is named as one of {}, such as {}; call them NAME or NAME_lumen",
           method.predictions.native(), request_.truth.native(), truth_.all().begin()->first);
    }
    for (const auto& [name, file] : predictions.all()) {
      if (taken.contains(file)) continue;
      method.unpaired.push_back(file);
      listener_.warn({fmt::format("{}: has no truth in {}; left out of the means", file.native(),
                                  request_.truth.native())});
    }
    return pairs;
  }

  Method score_method(const fs::path& path, const MaskFiles& predictions, bool with_pictures) {
    Method method{path, {}, {}, {}};
    const std::map<std::string, fs::path> pairs = pair_up(predictions, method);
    std::vector<CaseScores> cases;
    Labelled labelled;
    // Among centerline files, a missing one must not bring a Dice of its own.
    const bool all_lines = std::ranges::all_of(
        predictions.all(), [](const auto& file) { return io::is_centerline_name(file.second); });
    const Kind missing_kind =
        all_lines && predictions.kind() == Kind::untold ? Kind::centerline : predictions.kind();
    for (int64_t done = 0; const auto& pair : pairs) {
      const std::string& name = pair.first;
      const auto attempt = [&](const fs::path& file, Kind kind) -> std::optional<std::string> {
        try {
          cases.push_back(score_case(name, file, kind, with_pictures, labelled));
          return std::nullopt;
        } catch (const Error& error) {
          return error.what();
        }
      };
      const bool has_file = !pair.second.empty();
      std::optional<std::string> fault =
          attempt(pair.second, has_file ? predictions.kind() : missing_kind);
      // A crash must not score better than an empty mask. If the truth is at fault, this fails too.
      if (fault && has_file && truth_.is_folder() && !attempt({}, missing_kind))
        *fault += "; it counts as empty";
      if (!fault && !has_file) {
        fault = fmt::format(
            "{}: has no prediction for {}, which counts as empty; to leave such cases out, add "
            "--only-predicted",
            path.native(), name);
      }
      if (fault) {
        method.failed.push_back({name, *fault});
        listener_.failed(*fault);
      }
      if (truth_.is_folder()) listener_.progressed(++done, std::ssize(pairs));
    }
    for (CaseScores& one : cases) labelled.sift(one.scores);
    method.cohort = Cohort(std::move(cases));
    return method;
  }

  std::optional<fs::path> find_any(const std::optional<MaskFiles>& files, const char* what,
                                   const std::string& name) {
    std::optional<fs::path> path = files ? files->find(name) : std::nullopt;
    if (files && !path)
      listener_.warn({fmt::format("{}: has no file of its {}, and is scored without", name, what)});
    return path;
  }

  CaseScores score_case(const std::string& name, const fs::path& file, Kind kind, bool with_picture,
                        Labelled& labelled) {
    const fs::path& truth_file = truth_.all().at(name);
    const CaseFiles files{
        {file, kind, request_.coordinates},
        {truth_file, truth_.kind(),
         request_.coordinates ? request_.coordinates : request_.truth_coordinates},
        find_any(regions_, "region", name),
        find_any(labels_, "territories", name),
        request_.ignored_label,
        request_.classes};
    const Case one = read_case(files, [&](const auto& messages) { listener_.warn(messages); });

    const std::string subject =
        file.empty() ? truth_file.native()
                     : fmt::format("{} against {}", file.native(), truth_file.native());
    return about(subject, [&] {
      const Comparison comparison = compare_masks(one.predicted, one.truth, one.grid, one.region);
      CaseScores scored{name, comparison.predicted.centerline.empty(),
                        score(comparison, options_, one.territories), file.empty()};
      labelled.note(comparison);
      for (const std::string& warning : comparison.warnings)
        listener_.warn({fmt::format("{}: {}", subject, warning)});
      if (scored.empty && !scored.missing)
        listener_.warn({subject + ": the prediction is empty, and counts as a failure"});
      if (with_picture) {
        outputs_.add(picture_path(name),
                     io::encode_png(picture_of(comparison, options_.thresholds_mm.at(0))));
      }
      return scored;
    });
  }

  const StudyRequest& request_;
  StudyListener& listener_;
  MaskFiles predicted_;
  MaskFiles truth_;
  std::optional<MaskFiles> against_;
  std::optional<MaskFiles> regions_;
  std::optional<MaskFiles> labels_;
  io::OutputFiles outputs_;
  ScoreOptions options_;
};

}  // namespace

Study run_study(const StudyRequest& request, StudyListener& listener) {
  return StudyJob(request, listener).run();
}

}  // namespace dtunet::vessel::evaluation
