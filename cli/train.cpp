#include <csignal>
#include <memory>

#include "cli/command.hpp"
#include "io/files/interrupts.hpp"
#include "train/folds.hpp"

namespace dtunet::cli {
namespace {

class TrainingReport final : public train::RunListener {
 public:
  explicit TrainingReport(Console& console) : console_(console) {}

  void note(const std::string& message) override { console_.note(message); }
  void warn(const std::vector<std::string>& messages) override { console_.warn(messages); }
  void progressed(int64_t step, int64_t steps, double loss, double seconds_left) override {
    console_.progress(step, steps, fmt::format("steps, loss {:.4f}", loss), seconds_left);
  }

 private:
  Console& console_;
};

Json json_of(const train::Score& score) {
  return {{"dice", score.dice}, {"overlap", score.overlap}};
}

Json json_of(const train::RunOutcome& one, const train::Recipe& recipe) {
  const train::History& history = one.history;
  Json json{{"fold", one.fold == train::Recipe::kNoFold ? Json() : Json(one.fold)},
            {"folder", one.paths.folder.string()},
            {"steps", history.steps()},
            {"loss", history.recent_loss()},
            {"seconds_per_step", history.median_seconds(recipe)}};
  if (const train::Validation* best = history.best(recipe)) {
    json["best_step"] = best->step;
    json.update(json_of(mean(best->scores)));
    for (size_t i = 0; i < best->scores.size(); ++i) {
      json["cases"].push_back({{"name", best->names[i]}});
      json["cases"].back().update(json_of(best->scores[i]));
    }
  }
  return json;
}

void report_training(const train::TrainingOutcome& outcome, const std::string& folder,
                     Console& console) {
  Json json{{"finished", outcome.finished}, {"recipe", Json::parse(outcome.recipe.to_json())}};
  for (const train::RunOutcome& one : outcome.runs) {
    json["runs"].push_back(json_of(one, outcome.recipe));
    if (one.finished) console.note("the model is " + one.paths.model.string());
  }
  if (const auto scores = outcome.scores(); !scores.empty()) {
    const train::FoldSummary all(scores);
    json["mean"] = json_of(all.mean);
    json["sd_of_cases"] = json_of(all.spread_of_cases);
    if (scores.size() > 1) json["sd_of_folds"] = json_of(all.spread_of_folds);
    console.note(fmt::format("Dice {:.4f} +- {:.4f}, centerline overlap {:.4f} +- {:.4f}",
                             all.mean.dice, all.spread_of_cases.dice, all.mean.overlap,
                             all.spread_of_cases.overlap));
  }
  if (!outcome.finished) {
    console.warn({fmt::format("{}: interrupted and saved after step {}; add --resume to go on",
                              folder, outcome.runs.back().history.steps())});
  }
  console.result(json);
}

struct TrainArguments {
  std::string data_set;
  std::string output;
  std::optional<std::string> recipe;
  std::map<std::string, std::optional<std::string>> flags;
  std::vector<std::string> settings;
  bool resume = false;

  train::Overrides changes() const {
    try {
      train::Overrides all = recipe ? train::read_recipe(*recipe) : train::Overrides();
      for (const std::string& setting : settings) {
        const size_t sign = setting.find('=');
        if (sign == std::string::npos) fail("--set takes KEY=VALUE, not '{}'", setting);
        all = train::overlay(
            all, train::parse_setting(setting.substr(0, sign), setting.substr(sign + 1)));
      }
      for (const auto& [key, value] : flags) {
        if (value) all = train::overlay(all, train::parse_setting(key, *value));
      }
      return all;
    } catch (const Error& error) {
      throw CLI::ValidationError(error.what());
    }
  }
};

void run_train(const TrainArguments& given, bool threads_given, Session& session) {
  const train::TrainingRequest request{given.data_set, given.output, given.changes(), given.resume};
  if (given.data_set.empty() && !given.resume && !request.changes.contains("phantoms"))
    throw CLI::RequiredError("DATASET");
  const train::Ranks ranks;
  TrainingReport listener(session.console);
  try {
    const train::RunContext context{ranks, ranks.device(session.device_name), threads_given,
                                    listener};
    const train::TrainingOutcome outcome = train::train_folds(request, context);
    if (context.leads()) report_training(outcome, given.output, session.console);
    const int signal = io::DeferredInterrupts::signal();  // 0 if it reached only another rank
    if (!outcome.finished) session.interrupt = signal != 0 ? signal : SIGINT;
  } catch (const train::FaultyCases& error) {
    for (const std::string& fault : error.faults) session.console.error(fault);
    throw;
  }
}

}  // namespace

void add_train(CLI::App& app, Session& session) {
  CLI::App& command = add_command(app, session, "train", "Train a model on scans with labels",
                                  "dtunet train my_data -o run --fold 0 --steps 5000");
  const auto given = std::make_shared<TrainArguments>();
  command.add_option("DATASET", given->data_set,
                     "A folder with imagesTr/ and labelsTr/; none for the recipes ct and mr");
  command.add_option("-o,--output", given->output, "Folder for model.safetensors and the rest")
      ->required();
  command
      .add_option("--recipe", given->recipe,
                  "dtunet (the default); ct and mr, on phantoms; dtunet-no-fusion, unet-lumen, "
                  "unet-lumen-cldice, "
                  "unet-centerline, unet-distance, unet-heatmap; cascade, unet, unet-cldice-soft, "
                  "unet-cldice-euler, unet-cldice-boolean, unet-skeleton-recall; or a JSON file. "
                  "The defaults below are dtunet's")
      ->type_name("NAME|FILE");
  const train::Overrides usual = train::Recipe().settings();
  const auto add_flag = [&](const std::string& key, const std::string& type,
                            const std::string& description) {
    command.add_option("--" + key, given->flags[key], description)->type_name(type);
  };
  const auto add_number = [&](const std::string& key, const std::string& description) {
    add_flag(key, "NUMBER", fmt::format("{} ({})", description, usual.at(key)));
  };
  add_flag("fold", "K|all|none", "The fold to validate on (0); none trains on every case");
  add_number("width", "Channels at the finest level");
  add_flag("patch", "D,H,W",
           "Slices, rows and columns of a patch (64,64,64): voxels along superior, anterior and "
           "right, each a multiple of 8");
  add_number("steps", "Steps of the optimizer, over all stages");
  add_number("batch", "Patches in a step, over all ranks");
  add_number("seed", "Decides the first weights and the patches");
  add_number("alpha", "clDice's share of the loss");
  add_number("rate", "The learning rate");
  add_flag("init", "MODEL", "Fine-tune ct, mr or a model file");
  add_flag("precision", "auto|fp32|bf16", "auto is bf16 wherever that is faster");
  command
      .add_option("--set", given->settings,
                  "Any key of a recipe, such as flips=false; a run's recipe.json lists them")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  command.add_flag("--resume", given->resume,
                   "Continue the run in the output folder with its own settings, or begin it");
  command.callback([given, &app, &command, &session] {
    run_train(*given, app.count("--threads") + command.count("--threads") > 0, session);
  });
}

}  // namespace dtunet::cli
