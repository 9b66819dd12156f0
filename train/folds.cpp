#include "train/folds.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "io/files/interrupts.hpp"
#include "io/files/output_files.hpp"
#include "kernels/runtime/precision.hpp"
#include "models/builtin.hpp"
#include "train/data/prepared_case.hpp"
#include "train/recipe/recipe_defaults.hpp"
#include "train/recipe/starting_model.hpp"
#include "vessel/inference/extractor.hpp"
#include "vessel/inference/model_choice.hpp"

namespace dtunet::train {
namespace {

namespace fs = std::filesystem;

/// Leaves a file with this text untouched, so that resuming a finished run changes nothing.
void publish(const fs::path& path, const std::string& text) {
  std::error_code missing;
  if (fs::file_size(path, missing) == text.size() &&
      io::text_of(io::MappedFile(path).bytes()) == text) {
    return;
  }
  io::OutputFiles files;
  files.add(path, io::bytes_of(text));
  files.commit();
}

/// The recipe to which a checkpoint binds this folder.
std::optional<Recipe> recipe_in_force(const RunPaths& paths) {
  if (fs::exists(paths.checkpoint)) return read_checkpoint(paths.checkpoint).recipe;
  if (!fs::exists(paths.of_fold(0).checkpoint)) return std::nullopt;
  Recipe recipe = read_checkpoint(paths.of_fold(0).checkpoint).recipe;
  recipe.fold = Recipe::kAllFolds;
  return recipe;
}

Recipe resolve_recipe(Overrides changes, const RunPaths& paths, const RunContext& context) {
  // Only a resumed run gets here with files in its folder.
  if (fs::exists(paths.recipe)) changes = overlay(read_recipe(paths.recipe), changes);
  const std::optional<Recipe> earlier = recipe_in_force(paths);
  if (earlier) {
    changes = overlay(earlier->settings(), changes);
  } else if (changes.contains("init")) {
    const std::string init = Recipe::with({*changes.find("init")}).init;
    if (!init.empty()) changes = overlay(recipe_of(models::load_model(init).settings), changes);
  }
  Recipe recipe = Recipe::unchecked(changes);

  // Neither may depend on where the run is resumed.
  const DType precision = kernels::parse_precision(recipe.precision, context.device);
  recipe.precision = precision == DType::f32 ? "fp32" : "bf16";
  for (std::string* model : {&recipe.init, &recipe.teacher}) {
    if (!model->empty() && !models::builtin_model_bytes(*model))
      *model = fs::absolute(*model).lexically_normal();
  }

  if (earlier) about(paths.folder.string(), [&] { recipe.expect_to_continue(*earlier); });
  expect_consistent(recipe);
  if (const int ranks = context.ranks.count(); recipe.batch % ranks != 0) {
    fail("a batch of {} cannot be shared among {} ranks; give --batch {}", recipe.batch, ranks,
         (recipe.batch / ranks + 1) * ranks);
  }
  return recipe;
}

/// The teacher labels a scan as `extract` would.
DataSet open_with_teacher(const Recipe& recipe, const fs::path& folder, Device device,
                          bool resumes) {
  DataSetOptions options{.needs_vessels = recipe.plain_share() > 0,
                         .has_modality = recipe.modality.has_value(),
                         .resumes = resumes};
  if (recipe.teacher.empty()) return DataSet::open(folder, options);
  vessel::Extractor teacher(models::load_model(recipe.teacher),
                            {.device = device,
                             .precision = kernels::parse_precision(recipe.precision, device),
                             .graph = std::nullopt});
  options.teacher = [&](const io::Volume& scan) {
    vessel::Stopwatch clock;
    return teacher(vessel::in_units_of(teacher.settings(), scan.voxels), scan.grid, {}, clock)
        .lumen;
  };
  DataSet data = DataSet::open(folder, options);
  if (std::ranges::count(data.cases, LabelKind::taught, &Case::kind) == 0)
    fail(
        "{}: every scan has a label, so the teacher has nothing to label; add scans to imagesTr, "
        "or leave it out",
        folder.string());
  if (const auto modality = recipe.modality.value_or(data.modality);
      modality != teacher.settings().modality) {
    fail("{}: is a model for {}, and the scans are {}; choose another teacher", recipe.teacher,
         name_of(teacher.settings().modality), name_of(modality));
  }
  return data;
}

DataSet data_for(const Recipe& recipe, const fs::path& folder, Device device, bool resumes) {
  if (recipe.phantoms != folder.empty()) {
    recipe.phantoms ? fail(
                          "{}: this recipe trains on phantoms; leave the data set out, or "
                          "fine-tune on it with --init",
                          folder.string())
                    : fail("name a data set to train on, or give --recipe ct or mr for phantoms");
  }
  if (!recipe.phantoms) return open_with_teacher(recipe, folder, device, resumes);
  DataSet none;
  none.spacing = models::Settings::defaults(none.modality).spacing_mm.value();
  return none;
}

Split split_for(const Recipe& recipe, const DataSet& data) {
  if (recipe.fold == Recipe::kNoFold) return {data.cases, {}};
  if (recipe.fold >= std::ssize(data.folds)) {
    fail("there is no fold {}: the data set has {}, counted from 0; choose another, or --fold none",
         recipe.fold, data.folds.size());
  }
  Split split = data.folds[recipe.fold];
  if (recipe.swap_split) std::swap(split.training, split.validation);
  if (split.training.empty())
    fail("fold {} has no case to train on; add cases, or give --fold none", recipe.fold);
  return split;
}

Checkpoint starting_point(const Recipe& recipe, const DataSet& data, const Split& split,
                          const RunPaths& paths) {
  if (!fs::exists(paths.checkpoint))
    return {recipe, fingerprints_of(split), starting_model(recipe, data), {}, {}, {}};
  Checkpoint checkpoint = read_checkpoint(paths.checkpoint);
  about(paths.folder.string(), [&] {
    recipe.expect_to_continue(checkpoint.recipe);
    expect_same_cases(checkpoint.cases, fingerprints_of(split));
  });
  checkpoint.recipe = recipe;
  return checkpoint;
}

/// One run of `whole`: itself, or its fold `fold` in a folder below.
RunOutcome train_fold(const Recipe& whole, int64_t fold, const DataSet& data, const RunPaths& top,
                      const RunLock* lock, const RunContext& context) {
  const bool one_of_many = whole.fold == Recipe::kAllFolds;
  const RunPaths paths = one_of_many ? top.of_fold(fold) : top;
  Recipe recipe = whole;
  recipe.fold = fold;

  std::optional<RunLock> own_lock;
  Split split;
  Checkpoint start;
  context.together([&] {
    split = split_for(recipe, data);
    start = starting_point(recipe, data, split, paths);
    // A run checks its own cases, but by then this one's folder would stand in the way of the next.
    if (one_of_many && fold == 0 && start.history.steps() == 0)
      prepare_cases({{}, data.cases}, start.model.settings, {});
    if (context.leads()) lock->expect_held();
    if (one_of_many && context.leads()) lock = &own_lock.emplace(paths, /*resume=*/true);
  });
  if (context.leads()) {
    publish(top.recipe, whole.to_json());
    if (one_of_many) publish(paths.recipe, recipe.to_json());
  }
  try {
    return run(std::move(start), split, paths, lock, context);
  } catch (...) {
    // A run that could not begin must not stand in the way of one with other settings.
    std::error_code ignored;
    if (context.leads() && lock->is_held() && !fs::exists(paths.checkpoint, ignored)) {
      fs::remove(paths.recipe, ignored);
      if (one_of_many && fold == 0) {
        // The folder goes only if that leaves it empty.
        for (const fs::path& path : {top.recipe, lock->path(), paths.folder})
          fs::remove(path, ignored);
      }
    }
    throw;
  }
}

}  // namespace

std::vector<FoldScores> TrainingOutcome::scores() const {
  std::vector<FoldScores> folds;
  for (const RunOutcome& one : runs) {
    if (const Validation* best = one.history.best(recipe)) folds.push_back({one.fold, *best});
  }
  return folds;
}

TrainingOutcome train_folds(const TrainingRequest& request, const RunContext& context) {
  const RunPaths paths{request.folder};
  std::optional<RunLock> lock;
  context.together([&] {
    if (context.leads()) lock.emplace(paths, request.resume);
  });
  TrainingOutcome outcome;
  DataSet data;
  context.together([&] {
    outcome.recipe = resolve_recipe(request.changes, paths, context);
    const bool resumes = fs::exists(paths.checkpoint) || fs::exists(paths.of_fold(0).checkpoint);
    data = data_for(outcome.recipe, request.data_set, context.device, resumes);
  });
  if (context.leads()) {
    context.listener.warn(data.warnings);
    for (const std::string& note : data.notes) context.listener.note(note);
  }

  const Recipe& recipe = outcome.recipe;
  const bool all = recipe.fold == Recipe::kAllFolds;
  int64_t fold = all ? 0 : recipe.fold;
  do {
    if (context.ranks.any(io::DeferredInterrupts::signal() != 0)) return outcome;
    outcome.runs.push_back(train_fold(recipe, fold, data, paths, lock ? &*lock : nullptr, context));
    if (!outcome.runs.back().finished) return outcome;
  } while (all && ++fold < std::ssize(data.folds));

  outcome.finished = true;
  const std::vector<FoldScores> scores = outcome.scores();
  if (all && context.leads() && !scores.empty()) publish(paths.scores, scores_csv(scores));
  return outcome;
}

}  // namespace dtunet::train
