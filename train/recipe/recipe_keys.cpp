#include "train/recipe/recipe_keys.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>

namespace dtunet::train {
namespace {

using Json = RecipeKey::Json;

/// The values of type T that a key takes.
template <class T>
struct Values {
  std::string expected;
  std::function<bool(const Json&, T&)> read;
  std::function<Json(const T&)> write = [](const T& value) { return Json(value); };
};

template <class T>
Values<T> number(T least, T most) {
  constexpr bool kWhole = std::is_integral_v<T>;
  return {fmt::format("a {}number from {} to {}", kWhole ? "whole " : "", least, most),
          [=](const Json& given, T& value) {
            if (!given.is_number()) return false;
            const auto real = given.get<double>();
            if (real < least || real > most || (kWhole && real != std::floor(real))) return false;
            value = given.get<T>();
            return true;
          }};
}

Values<int64_t> whole(int64_t least, int64_t most) { return number(least, most); }

/// Each choice as it is spelled, and what it stands for.
template <class T>
using Choices = std::vector<std::pair<Json, T>>;

/// The choices, and then the `others` if there are any.
template <class T>
Values<T> one_of(const Choices<T>& choices, const std::optional<Values<T>>& others = {}) {
  std::vector<std::string> names;
  for (const auto& choice : choices) {
    names.push_back(choice.first.is_string() ? choice.first.template get<std::string>()
                                             : choice.first.dump());
  }
  if (others) names.push_back(others->expected);
  return {fmt::format("{} or {}", fmt::join(names.begin(), names.end() - 1, ", "), names.back()),
          [=](const Json& given, T& value) {
            const auto found = std::ranges::find(choices, given, &std::pair<Json, T>::first);
            if (found == choices.end()) return others && others->read(given, value);
            value = found->second;
            return true;
          },
          [=](const T& value) {
            const auto found = std::ranges::find(choices, value, &std::pair<Json, T>::second);
            return found == choices.end() && others ? others->write(value) : found->first;
          }};
}

template <class Enum>
Values<Enum> named(std::initializer_list<Enum> values) {
  Choices<Enum> choices;
  for (const Enum value : values) choices.emplace_back(name_of(value), value);
  return one_of(choices);
}

Values<bool> boolean() { return one_of<bool>({{true, true}, {false, false}}); }

template <class T>
Values<std::optional<T>> auto_or(const Values<T>& given_values) {
  return {"auto, or " + given_values.expected,
          [=](const Json& given, std::optional<T>& value) {
            value.reset();
            return given == "auto" || given_values.read(given, value.emplace());
          },
          [=](const std::optional<T>& value) {
            return value ? given_values.write(*value) : Json("auto");
          }};
}

Values<std::string> text(std::string expected) {
  return {std::move(expected), [](const Json& given, std::string& value) {
            if (given.is_string()) given.get_to(value);
            return given.is_string();
          }};
}

Values<std::vector<std::string>> prefixes() {
  return {"a list of the beginnings of parameters' names",
          [](const Json& given, std::vector<std::string>& value) {
            const auto is_prefix = [](const Json& item) {
              return item.is_string() && !item.get<std::string>().empty();
            };
            if (!given.is_array() || !std::all_of(given.begin(), given.end(), is_prefix))
              return false;
            given.get_to(value);
            return true;
          }};
}

template <class T>
Values<std::array<T, 3>> three(std::string expected, const Values<T>& each) {
  return {std::move(expected), [=](const Json& given, std::array<T, 3>& values) {
            if (!given.is_array() || given.size() != values.size()) return false;
            for (size_t i = 0; i < values.size(); ++i) {
              if (!each.read(given[i], values[i])) return false;
            }
            return true;
          }};
}

Values<std::array<int64_t, 3>> patch_sizes() {
  constexpr int64_t kStep = models::kSizeStep;
  constexpr int64_t kMost = 512;
  return three<int64_t>(fmt::format("three multiples of {} up to {}", kStep, kMost),
                        {"", [](const Json& given, int64_t& size) {
                           return whole(kStep, kMost).read(given, size) && size % kStep == 0;
                         }});
}

template <class T>
RecipeKey key(std::string name, T Recipe::* member, const Values<T>& values) {
  return {std::move(name), values.expected,
          [=](const Json& given, Recipe& recipe) { return values.read(given, recipe.*member); },
          [=](const Recipe& recipe) { return values.write(recipe.*member); }};
}

}  // namespace

const std::vector<RecipeKey>& recipe_keys() {
  using Method = layers::OptimizerOptions::Method;
  using models::Architecture;
  using models::Modality;
  using models::Target;
  constexpr int64_t kMostSteps = 100'000'000;
  constexpr int64_t kMostSeed = (int64_t{1} << 53) - 1;  // every JSON reader keeps it exactly
  static const std::vector<RecipeKey> keys{
      key("architecture", &Recipe::architecture,
          named({Architecture::Kind::dtunet, Architecture::Kind::no_fusion,
                 Architecture::Kind::single_decoder, Architecture::Kind::unet,
                 Architecture::Kind::cascade})),
      key("width", &Recipe::width, whole(4, 512)),
      key("target", &Recipe::target,
          named({Target::lumen, Target::centerline, Target::distance, Target::heatmap})),
      key("init", &Recipe::init, text("ct, mr, a model file or empty")),
      key("keep_preprocessing", &Recipe::keep_preprocessing, boolean()),
      key("frozen", &Recipe::frozen, prefixes()),
      key("stages", &Recipe::stages,
          three("three shares of the steps, each 0 or more", number(0.0, 1e9))),
      key("freeze_skeleton", &Recipe::freeze_skeleton, boolean()),
      key("phantoms", &Recipe::phantoms, boolean()),
      key("phantom_share", &Recipe::phantom_share, number(0.0, 1.0)),
      key("painted_share", &Recipe::painted_share, number(0.0, 1.0)),
      key("teacher", &Recipe::teacher, text("ct, mr, a model file or empty")),
      key("fold", &Recipe::fold,
          one_of<int64_t>({{"all", Recipe::kAllFolds}, {"none", Recipe::kNoFold}}, whole(0, 9999))),
      key("swap_split", &Recipe::swap_split, boolean()),
      key("modality", &Recipe::modality, auto_or(named({Modality::ct, Modality::mr}))),
      key("brain_mask", &Recipe::brain_mask, auto_or(boolean())),
      key("z_score", &Recipe::z_score, boolean()),
      key("patch", &Recipe::patch, patch_sizes()),
      key("window", &Recipe::window, auto_or(patch_sizes())),
      key("augmentation", &Recipe::augmentation,
          one_of<Augmentation>({{"dtunet", Augmentation::dtunet},
                                {"nnunet", Augmentation::nnunet},
                                {"none", Augmentation::none}})),
      key("flips", &Recipe::flips, boolean()),
      key("elastic", &Recipe::elastic, number(0.0, 8.0)),
      key("loss", &Recipe::loss,
          one_of<Loss>({{"auto", Loss::usual},
                        {"topology-aware", Loss::topology_aware},
                        {"cldice-soft", Loss::cldice_soft},
                        {"cldice-euler", Loss::cldice_euler},
                        {"cldice-boolean", Loss::cldice_boolean},
                        {"skeleton-recall", Loss::skeleton_recall}})),
      key("alpha", &Recipe::alpha, number(0.0, 1.0)),
      key("alpha_onset", &Recipe::alpha_onset, number(0.0, 1.0)),
      key("iterations", &Recipe::iterations, auto_or(whole(1, 200))),
      key("skeleton_gradient", &Recipe::skeleton_gradient, boolean()),
      key("skeleton_weight", &Recipe::skeleton_weight, number(0.0, 1e3)),
      key("cldice_weight", &Recipe::cldice_weight, number(0.0, 1e3)),
      key("recall_weight", &Recipe::recall_weight, number(0.0, 1e3)),
      key("cross_entropy_weight", &Recipe::cross_entropy_weight, number(0.0, 1e3)),
      key("steps", &Recipe::steps, whole(1, kMostSteps)),
      key("batch", &Recipe::batch, whole(1, 4096)),
      key("seed", &Recipe::seed, whole(0, kMostSeed)),
      key("optimiser", &Recipe::optimizer,
          one_of<Method>({{"adam", Method::adam}, {"sgd", Method::sgd}})),
      key("rate", &Recipe::rate, number(0.0, 1e30)),
      key("linear_decay", &Recipe::linear_decay, boolean()),
      key("momentum", &Recipe::momentum, number(0.0, 0.9999)),
      key("settled_norms", &Recipe::settled_norms, number(0.0, 1.0)),
      key("weight_decay", &Recipe::weight_decay, number(0.0, 1.0)),
      key("precision", &Recipe::precision,
          one_of<std::string>({{"auto", "auto"}, {"fp32", "fp32"}, {"bf16", "bf16"}})),
      key("half_size", &Recipe::half_size, boolean()),
      key("validate_every", &Recipe::validate_every, auto_or(whole(1, kMostSteps))),
      key("checkpoint_seconds", &Recipe::checkpoint_seconds, number(0.0, 1e6))};
  return keys;
}

}  // namespace dtunet::train
