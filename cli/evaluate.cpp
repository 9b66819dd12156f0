#include <memory>

#include <fmt/core.h>

#include "cli/command.hpp"
#include "train/data/dataset_json.hpp"
#include "vessel/evaluation/tables.hpp"

namespace dtunet::cli {
namespace {

namespace evaluation = vessel::evaluation;

class EvaluateReport final : public evaluation::StudyListener {
 public:
  explicit EvaluateReport(Session& session) : session_(session) {}

  void progressed(int64_t done, int64_t total) override {
    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start_;
    session_.console.progress(done, total, "cases", spent.count() / ++cases_ * (total - done));
  }

  void warn(const std::vector<std::string>& messages) override { session_.console.warn(messages); }

  void failed(const std::string& message) override {
    session_.failed = true;
    session_.console.error(message);
  }

 private:
  Session& session_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  int64_t cases_ = 0;
};

void add_kind_option(CLI::App& command, const std::string& name, evaluation::Kind& kind,
                     const std::string& description) {
  const auto set = [&kind](const std::string& text) {
    kind = text == "lumen" ? evaluation::Kind::lumen : evaluation::Kind::centerline;
  };
  command.add_option_function<std::string>(name, set, description)
      ->check(CLI::IsMember({"lumen", "centerline"}));
}

}  // namespace

void add_evaluate(CLI::App& app, Session& session) {
  CLI::App& command =
      add_command(app, session, "evaluate", "Score predicted vessels against the true ones",
                  "dtunet evaluate results my_data/labelsTr --csv scores.csv");
  const auto request = std::make_shared<evaluation::StudyRequest>();
  add_path_option(command, "PREDICTED", request->predicted,
                  "A mask or a centerline file, or a folder of them")
      ->required();
  add_path_option(command, "TRUTH", request->truth, "Likewise")->required();
  add_kind_option(command, "--predicted-is", request->predicted_kind,
                  "By default a mask is a lumen, unless its name ends in _centerline");
  add_kind_option(command, "--truth-is", request->truth_kind,
                  "Likewise, and a centerline if it is one voxel thin");
  add_coordinates_option(command, request->coordinates);
  command
      .add_option("--thresholds", request->thresholds_mm,
                  "Millimetres for OV and recall (1.0,1.5); pictures take the first")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(number_within(0.001, 1000));
  command.add_flag("--by-radius", request->by_radius, "Also score thin, medium and wide vessels");
  command.add_flag(
      "--only-predicted", request->only_predicted,
      "Leave out the cases without a prediction, as for one fold; else they count as empty");
  CLI::Option* territories =
      add_path_option(command, "--territories", request->territories,
                      "Also score by territory: a label volume, or a folder with one a case");
  add_path_option(command, "--territory-names", request->territory_names,
                  "Their table of labels and names; by default territories.tsv beside them")
      ->needs(territories);
  add_path_option(command, "--region", request->region,
                  "Score only inside this mask, or those of this folder");
  add_path_option(command, "--against", request->against,
                  "The folder of a second method, for paired tests");
  add_path_option(command, "--csv", request->csv, "Write every score of every case to this file");
  add_path_option(command, "--pictures", request->pictures,
                  "Folder for NAME_evaluation.png: green found, blue false, red missed");
  add_overwrite_option(command);
  command.callback([request, &session] {
    const train::LabelConventions conventions = train::conventions_of(request->truth);
    request->ignored_label = conventions.ignored;
    request->classes = conventions.classes;
    if (!request->region) request->region = conventions.regions;
    request->truth_coordinates = conventions.coordinates;
    EvaluateReport report(session);
    const evaluation::Study study = evaluation::run_study(*request, report);
    session.console.result(Json::parse(evaluation::to_json(study)));
    if (!session.console.json) Console::print(evaluation::to_text(study));
  });
}

}  // namespace dtunet::cli
