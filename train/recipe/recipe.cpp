#include "train/recipe/recipe.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <sstream>

#include <fmt/format.h>

#include "io/limits.hpp"
#include "io/text/json.hpp"
#include "io/text/json_input.hpp"
#include "io/text/text.hpp"
#include "train/recipe/recipe_defaults.hpp"
#include "train/recipe/recipe_keys.hpp"
#include "train/recipe/stages.hpp"

namespace dtunet::train {
namespace {

using Json = RecipeKey::Json;

struct BuiltinRecipe {
  std::string_view name;
  std::string_view json;
};

constexpr std::string_view kOnPhantoms =
    R"({"phantoms": true, "fold": "none", "patch": [48, 48, 48], "batch": 4,
    "steps": 2600, "alpha": 0.4, "cross_entropy_weight": 1, "rate": 1e-3, "linear_decay": true,
    "settled_norms": 0.33, "weight_decay": 0, "half_size": true})";

// clang-format off
constexpr BuiltinRecipe kBuiltinRecipes[] = {
    {"dtunet", R"({"architecture": "dtunet"})"},
    {"dtunet-no-fusion", R"({"architecture": "dtunet-no-fusion"})"},
    {"unet-lumen", R"({"architecture": "single-decoder"})"},
    {"unet-lumen-cldice", R"({"architecture": "single-decoder", "loss": "cldice-soft"})"},
    {"unet-centerline", R"({"architecture": "single-decoder", "target": "centerline"})"},
    {"unet-distance", R"({"architecture": "single-decoder", "target": "distance"})"},
    {"unet-heatmap", R"({"architecture": "single-decoder", "target": "heatmap"})"},
    {"ct", kOnPhantoms},
    {"mr", kOnPhantoms},
    {"cascade", R"({"architecture": "cascade"})"},
    {"unet", R"({"architecture": "unet"})"},
    {"unet-cldice-soft", R"({"architecture": "unet", "loss": "cldice-soft"})"},
    {"unet-cldice-euler", R"({"architecture": "unet", "loss": "cldice-euler"})"},
    {"unet-cldice-boolean", R"({"architecture": "unet", "loss": "cldice-boolean"})"},
    {"unet-skeleton-recall", R"({"architecture": "unet", "loss": "skeleton-recall"})"}};
// clang-format on

std::string names_of(const auto& table) {
  std::vector<std::string_view> names;
  names.reserve(std::size(table));
  for (const auto& row : table) names.emplace_back(row.name);
  return fmt::to_string(fmt::join(names, ", "));
}

const RecipeKey& key_called(const std::string& name) {
  const auto found = std::ranges::find(recipe_keys(), name, &RecipeKey::name);
  if (found == recipe_keys().end())
    fail("unknown key '{}'; the choices are {}", name, names_of(recipe_keys()));
  return *found;
}

Overrides change(const std::string& name, const Json& value) {
  const RecipeKey& key = key_called(name);
  Recipe recipe;
  if (!key.read(value, recipe))
    fail("{} must be {}, not {}", name, key.expected, io::json_text(value));
  return {{name, io::json_text(key.write(recipe))}};
}

Overrides changes_of(const Json& object) {
  Overrides changes;
  for (const auto& item : object.items()) changes.merge(change(item.key(), item.value()));
  return changes;
}

std::optional<Overrides> builtin_recipe(std::string_view name) {
  const auto* found = std::ranges::find(kBuiltinRecipes, name, &BuiltinRecipe::name);
  if (found == std::end(kBuiltinRecipes)) return std::nullopt;
  // A recipe names its target even where a model to fine-tune has another.
  Json object{{"target", "lumen"}, {"loss", "auto"}};
  object.update(Json::parse(found->json));
  if (object.contains("phantoms")) {
    object["modality"] = object["init"] = name;
    object["width"] = name == "ct" ? 16 : 8;
  }
  return changes_of(object);
}

Json parse_object(std::string_view text) {
  Json object = io::parse_json<Json>(text);
  if (!object.is_object()) fail(R"(must be a JSON object, such as {{"steps": 1000}})");
  return object;
}

Overrides changes_in(std::string_view text) {
  Json object = parse_object(text);
  Overrides changes;
  if (object.contains("base")) {
    const Json& name = object["base"];
    const auto base = builtin_recipe(name.is_string() ? name.get<std::string>() : "");
    if (!base)
      fail("base must be one of {}, not {}", names_of(kBuiltinRecipes), io::json_text(name));
    changes = *base;
    object.erase("base");
  }
  return overlay(changes, changes_of(object));
}

Json json_or_text(const std::string& text) {
  if (!io::json_fault(text)) return io::parse_json<Json>(text);
  // People also type numbers that JSON has no place for, such as .5 and 007.
  double number = 0;
  std::istringstream in(text);
  return in >> number && in.eof() ? Json(number) : Json(text);
}

}  // namespace

Overrides read_recipe(const std::string& name_or_path) {
  if (const auto builtin = builtin_recipe(name_or_path)) return *builtin;
  if (std::error_code unreadable; !std::filesystem::exists(name_or_path, unreadable)) {
    fail("unknown recipe '{}'; the choices are {} or a JSON file", name_or_path,
         names_of(kBuiltinRecipes));
  }
  return io::read_text(name_or_path, io::limits::kRecipeBytes, changes_in);
}

Overrides parse_setting(const std::string& key, const std::string& value) {
  const Json usual = key_called(key).write({});
  if (key == "init" || key == "teacher")
    return change(key, value);  // a file may be called 1 or true
  const bool is_list = usual.is_array() || (key == "window" && value != "auto");
  if (!is_list || value.starts_with('[')) return change(key, json_or_text(value));
  Json list = Json::array();
  std::istringstream items(value);
  for (std::string item; std::getline(items, item, ',');) list.push_back(json_or_text(item));
  return change(key, list);
}

Overrides overlay(const Overrides& earlier, Overrides later) {
  later.insert(earlier.begin(), earlier.end());
  return later;
}

Recipe Recipe::unchecked(const Overrides& changes) {
  const auto changed = [&](Recipe recipe) {
    for (const auto& [name, value] : changes) key_called(name).read(Json::parse(value), recipe);
    return recipe;
  };
  const Recipe asked = changed({});
  return changed(usual_recipe(asked.architecture, asked.loss));
}

Recipe Recipe::with(const Overrides& changes) {
  Recipe recipe = unchecked(changes);
  expect_consistent(recipe);
  return recipe;
}

Recipe Recipe::from_json(const std::string& text) {
  io::expect_at_most(io::limits::kRecipeBytes, text);
  return with(changes_in(text));
}

Overrides Recipe::settings() const {
  Overrides all;
  for (const RecipeKey& key : recipe_keys()) all[key.name] = io::json_text(key.write(*this));
  return all;
}

std::string Recipe::to_json() const {
  std::vector<std::string> lines;
  for (const RecipeKey& key : recipe_keys())
    lines.push_back(fmt::format(R"(  "{}": {})", key.name, io::json_text(key.write(*this))));
  return fmt::format("{{\n{}\n}}\n", fmt::join(lines, ",\n"));
}

void Recipe::expect_to_continue(const Recipe& earlier) const {
  Recipe allowed = earlier;
  // A schedule that follows the number of steps would jump if that changed.
  if (!earlier.linear_decay && earlier.alpha_onset == 0 && earlier.settled_norms == 0 &&
      stages_of(earlier).size() == 1)
    allowed.steps = std::max(steps, earlier.steps);
  allowed.checkpoint_seconds = checkpoint_seconds;
  const Overrides now = settings();
  std::vector<std::string> differences;
  for (const auto& [name, value] : allowed.settings()) {
    if (now.at(name) != value)
      differences.push_back(fmt::format("{} {}, not {}", name, value, now.at(name)));
  }
  if (!differences.empty()) {
    fail("the run was begun with {}; resume it as it was, or train into a new folder",
         fmt::join(differences, ", and "));
  }
}

double Recipe::plain_share() const {
  const double rest = 1 - phantom_share - painted_share;
  return std::abs(rest) < 1e-9 ? 0 : rest;
}

bool Recipe::validates_after(int64_t step) const {
  const int64_t every = validate_every.value_or(std::min<int64_t>((steps + 9) / 10, 1000));
  return step > 0 && (step == stage_at(*this, step - 1).end || step % every == 0);
}

}  // namespace dtunet::train
