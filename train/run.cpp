#include "train/run.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "io/files/interrupts.hpp"
#include "io/files/output_files.hpp"
#include "kernels/nn/elementwise.hpp"
#include "kernels/runtime/precision.hpp"
#include "train/curves.hpp"
#include "train/phantom/source.hpp"
#include "train/recipe/stages.hpp"
#include "train/recipe/starting_model.hpp"
#include "train/sampling/mixed_source.hpp"
#include "train/sampling/sampler.hpp"
#include "train/validation.hpp"

namespace dtunet::train {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int64_t kPrefetchedSteps = 4;

double seconds_since(Clock::time_point then) {
  return std::chrono::duration<double>(Clock::now() - then).count();
}

bool interrupted() { return io::DeferredInterrupts::signal() != 0; }

bool owes_validation(const Checkpoint& state, const Split& split) {
  return !split.validation.empty() && state.recipe.validates_after(state.history.steps()) &&
         !state.history.ends_with_validation();
}

bool is_finished(const Checkpoint& state, const Split& split) {
  return state.history.steps() == state.recipe.steps && !owes_validation(state, split);
}

bool follows_widest_vessel(const Recipe& recipe) {
  return recipe.loss == Loss::cldice_soft && !recipe.iterations;
}

LineTarget line_target(const Recipe& recipe) {
  if (recipe.loss == Loss::skeleton_recall) return LineTarget::tube;
  // The U-Net's clDice losses thin the truth by their own algorithm.
  return recipe.architecture == models::Architecture::Kind::unet ? LineTarget::none
                                                                 : LineTarget::thin;
}

std::unique_ptr<PatchSource> patches_for(const Checkpoint& state, const Split& split,
                                         const RunContext& context, const SamplerOptions& options) {
  const Recipe& recipe = state.recipe;
  models::Settings settings = state.model.settings;
  std::ranges::reverse_copy(recipe.patch, settings.window.begin());
  if (recipe.phantoms) return std::make_unique<PhantomSource>(settings, options);

  const bool fresh = state.history.steps() == 0;
  SamplerOptions each = recipe.paints() ? options.one_patch_a_step() : options;
  each.may_drop_labels = !fresh || recipe.brain_mask.has_value();
  std::vector<MixedSource::Part> parts;
  std::vector<std::string> warnings;
  context.together([&] {
    if (recipe.phantom_share > 0)
      parts.push_back({std::make_unique<PhantomSource>(settings, each), recipe.phantom_share});
    if (recipe.painted_share > 0) {
      parts.push_back(
          {std::make_unique<PhantomSource>(settings, each, split.training), recipe.painted_share});
    }
    if (recipe.plain_share() == 0) return;
    auto sampler = std::make_unique<Sampler>(split.training, settings, each,
                                             fresh ? split.validation : std::vector<Case>());
    warnings = sampler->warnings();
    parts.push_back({std::move(sampler), recipe.plain_share()});
  });
  if (fresh && context.leads()) context.listener.warn(warnings);
  if (!recipe.paints()) return std::move(parts.front().source);
  return std::make_unique<MixedSource>(std::move(parts), settings, options);
}

std::string describe_soft_iterations(const PatchSource& patches) {
  const int needed = patches.soft_iterations_needed();
  std::string text =
      fmt::format("the widest vessel needs {} iteration(s) of the soft skeleton", needed);
  if (needed == patches.soft_iterations()) return text;
  return fmt::format("{}, and the patch has room for {}", text, patches.soft_iterations());
}

class Loop {
 public:
  Loop(Checkpoint& state, const Split& split, const RunPaths& paths, const RunLock* lock,
       const RunContext& context)
      : state_(state),
        recipe_(state.recipe),
        history_(state.history),
        split_(split),
        paths_(paths),
        lock_(lock),
        context_(context),
        precision_(kernels::parse_precision(recipe_.precision, context.device)),
        patches_(patches_for(state, split, context,
                             {.batch = recipe_.batch,
                              .rank = context.ranks.rank(),
                              .ranks = context.ranks.count(),
                              .seed = static_cast<uint64_t>(recipe_.seed),
                              .flips = recipe_.flips,
                              .elastic = recipe_.elastic,
                              .augmentation = recipe_.augmentation,
                              .line = line_target(recipe_),
                              .measure_widest = follows_widest_vessel(recipe_),
                              .precision = precision_,
                              .device = context.device,
                              .scratch = paths.folder})) {
    // A later stage that cannot run, for lack of memory perhaps, must not fail hours from now.
    for (const StageSpan& later : stages_of(recipe_)) {
      if (later.begin > first_step_) enter(later, state.model.weights);
    }
    enter(stage_at(recipe_, first_step_), state.model.weights);
    if (first_step_ > stage_.begin) train_step_->restore_optimizer(state.optimizer);
    if (context.leads() && follows_widest_vessel(recipe_))
      context.listener.note(describe_soft_iterations(*patches_));
  }

  void run() {
    const io::DeferredInterrupts until_the_step_ends;
    // No model may come before the first checkpoint: RunLock would not let it be overwritten.
    if (context_.leads() && history_.steps() == 0) save();
    patches_->draw(history_.steps());
    while (true) {
      if (context_.leads()) look_after_files();
      if (context_.ranks.any(interrupted()) || history_.steps() == recipe_.steps) break;
      if (context_.leads() && history_.steps() > first_step_) report_progress();
      step();
    }
    if (context_.leads() && saved_step_ != history_.steps()) save();
  }

 private:
  void enter(const StageSpan& stage, const layers::StateDict& weights) {
    TrainStepOptions options = train_step_options(recipe_, state_.model.settings.architecture,
                                                  stage, patches_->soft_iterations());
    options.criterion.rank = context_.ranks.rank();
    options.process_group = process_group_;
    train_step_.emplace(options, weights, patches_->batch());
    stage_ = stage;
  }

  void step() {
    const int64_t number = history_.steps();
    if (number == stage_.end) enter(stage_at(recipe_, number), train_step_->weights());
    if (context_.leads() && (number == stage_.begin || number == first_step_) &&
        recipe_.architecture == models::Architecture::Kind::cascade) {
      context_.listener.note(fmt::format("{} stage: steps {} to {}", name_of(stage_.stage),
                                         stage_.begin + 1, stage_.end));
    }
    const Clock::time_point start = Clock::now();
    const Tensor& queued = train_step_->step(number - stage_.begin);
    // Reading the loss waits for the GPU, so the next patches are queued before that.
    patches_->draw(number + 1);
    if (context_.device.is_cuda()) patches_->prefetch(number + kPrefetchedSteps);
    const float loss = queued.to_vector<float>()[0];
    if (!std::isfinite(loss)) context_.together([&] { diverged("the loss is", number + 1); });
    history_.losses.push_back(loss);
    history_.seconds.push_back(static_cast<float>(seconds_since(start)));
  }

  void report_progress() const {
    const double pace = seconds_since(began_) / static_cast<double>(history_.steps() - first_step_);
    context_.listener.progressed(history_.steps(), recipe_.steps, history_.recent_loss(),
                                 pace * static_cast<double>(recipe_.steps - history_.steps()));
  }

  void look_after_files() {
    if (owes_validation(state_, split_)) {
      validate_all();
      save();
    } else if (seconds_since(saved_at_) >= recipe_.checkpoint_seconds) {
      save();
    }
  }

  /// An interrupt abandons it, and the resumed run begins with it.
  void validate_all() {
    struct Abandoned {};
    const auto check = [](int64_t /*done*/, int64_t /*total*/) {
      if (interrupted()) throw Abandoned();
    };
    fetch_state();
    // While only the skeleton network learns, only its own centerline can show progress.
    const bool own_centerline = stage_at(recipe_, history_.steps() - 1).stage == Stage::skeleton;
    vessel::Extractor extractor(state_.model, {.device = context_.device,
                                               .precision = precision_,
                                               .network_centerline = own_centerline,
                                               .graph = std::nullopt,
                                               .force = true});
    Validation validation{.step = history_.steps(), .names = {}, .scores = {}};
    for (const Fingerprint& known : state_.cases) {
      if (known.validates) validation.names.push_back(known.name);
    }
    try {
      for (const Case& files : split_.validation) {
        validation.scores.push_back(about(fmt::format("validating step {}", history_.steps()),
                                          [&] { return validate_(extractor, files, check); }));
      }
    } catch (const Abandoned&) {
      return;
    }
    history_.validations.push_back(validation);
    const Score score = mean(validation.scores);
    context_.listener.note(
        fmt::format("step {}/{}: loss {:.4f}, Dice {:.4f}, centerline overlap {:.4f}{}",
                    history_.steps(), recipe_.steps, history_.recent_loss(), score.dice,
                    score.overlap, is_best() ? ", the best so far" : ""));
  }

  bool is_best() const {
    const Validation* best = history_.best(recipe_);
    return best != nullptr && best->step == history_.steps();
  }

  /// Copies the learner's state to the host.
  void fetch_state() {
    if (fetched_step_ == history_.steps()) return;
    fetched_step_ = history_.steps();
    state_.model.weights = train_step_->weights();
    state_.optimizer = train_step_->optimizer_state();
    const auto finite = [](float value) { return std::isfinite(value); };
    for (const layers::StateDict* tensors : {&state_.model.weights, &state_.optimizer}) {
      for (const auto& named : *tensors) {
        if (!std::ranges::all_of(named.second.span<const float>(), finite))
          diverged(named.first + " is", history_.steps());
      }
    }
  }

  /// The checkpoint is published last. After a kill before that, the resumed run repeats these
  /// steps and writes the same files again; the other way round it would lose a best model.
  void save() {
    fetch_state();
    lock_->expect_held();
    try {
      if (history_.steps() > 0) save_results();
      io::OutputFiles files;
      files.add(paths_.checkpoint, encode_checkpoint(state_));
      files.commit();
    } catch (const Error& error) {
      lock_->expect_held();
      fail("{}, and --resume goes on from step {}", error.what(), saved_step_);
    }
    saved_step_ = history_.steps();
    saved_at_ = Clock::now();
  }

  void save_results() const {
    models::Model model = state_.model;
    model.settings.description = describe_training(
        recipe_, history_.steps(), split_.training.size(), model.settings.description);
    for (auto& named : model.weights) {
      if (recipe_.half_size && named.second.rank() == 5)
        named.second = kernels::convert(named.second, DType::bf16);
    }
    const io::Bytes encoded = models::encode_model(model);
    io::OutputFiles files;
    files.add(paths_.last, encoded);
    if (is_best() || split_.validation.empty()) files.add(paths_.model, encoded);
    if (is_best()) {
      files.add(paths_.scores,
                io::bytes_of(scores_csv({{recipe_.fold, history_.validations.back()}})));
    }
    files.add(paths_.log, io::bytes_of(history_.to_csv()));
    files.add(paths_.curves, io::bytes_of(curves_svg(history_, recipe_)));
    files.commit();
  }

  [[noreturn]] void diverged(const std::string& what, int64_t step) const {
    fail(
        "{}: {} not finite at step {}, and the files of step {} are kept; train into a new "
        "folder with a lower --rate",
        paths_.folder.string(), what, step, saved_step_);
  }

  Checkpoint& state_;
  const Recipe& recipe_;
  History& history_;
  const Split& split_;
  const RunPaths& paths_;
  const RunLock* lock_;
  const RunContext& context_;
  DType precision_;
  std::unique_ptr<PatchSource> patches_;
  kernels::ProcessGroup process_group_ = context_.ranks.process_group(context_.device);
  StageSpan stage_{};
  std::optional<TrainStep> train_step_;
  Validator validate_;

  const int64_t first_step_ = history_.steps();
  const Clock::time_point began_ = Clock::now();
  int64_t fetched_step_ = -1;
  int64_t saved_step_ = first_step_;
  Clock::time_point saved_at_ = began_;
};

std::string describe(const Processors& processors) {
  return processors.threads == 0
             ? fmt::format("{} GPU(s)", processors.ranks)
             : fmt::format("{} x {} CPU thread(s)", processors.ranks, processors.threads);
}

void announce(const Checkpoint& start, const Processors& now, const Split& split,
              const std::string& folder, RunListener& listener) {
  const Recipe& recipe = start.recipe;
  const std::string_view modality = name_of(start.model.settings.modality);
  const std::string source =
      recipe.phantoms ? fmt::format("synthetic {} phantoms", modality)
                      : fmt::format("{} {} scan(s), validating on {}", split.training.size(),
                                    modality, split.validation.size());
  listener.note(
      fmt::format("{}: training {} of width {} on {}; from step {} to {} on {} "
                  "in {}",
                  folder, name_of(recipe.architecture), recipe.width, source, start.history.steps(),
                  recipe.steps, describe(now), recipe.precision));
  if (start.history.steps() > 0 && now != start.processors) {
    listener.warn(
        {fmt::format("{}: the run was on {}, so its bits will differ from an unbroken one's",
                     folder, describe(start.processors))});
  }
}

}  // namespace

RunOutcome run(Checkpoint start, const Split& split, const RunPaths& paths, const RunLock* lock,
               const RunContext& context) {
  // Never more than there are: a run from a larger machine would crawl.
  if (const int threads = start.processors.threads; threads > 0 && !context.threads_given)
    set_cpu_threads(std::min(threads, cpu_threads()));
  if (!is_finished(start, split)) {
    const Processors now{context.ranks.count(), context.device.is_cuda() ? 0 : cpu_threads()};
    if (context.leads()) announce(start, now, split, paths.folder, context.listener);
    start.processors = now;
    Loop(start, split, paths, lock, context).run();
  } else if (context.leads()) {
    context.listener.note(
        fmt::format("{}: has had its {} steps already", paths.folder.string(), start.recipe.steps));
  }
  // Only rank 0 knows whether the last validation was done.
  const bool finished = context.ranks.any(context.leads() && is_finished(start, split));
  return {paths, start.recipe.fold, std::move(start.history), finished};
}

}  // namespace dtunet::train
