#pragma once

// The C API for C++17: handles free themselves, and a status becomes an exception. dtunet.h
// explains each option.

#include <array>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "dtunet.h"

namespace dtunet::api {

class Error : public std::runtime_error {
 public:
  Error(dtunet_status status, const char* message) : std::runtime_error(message), status_(status) {}
  dtunet_status status() const { return status_; }

 private:
  dtunet_status status_;
};

inline void check(dtunet_status status) {
  if (status != DTUNET_OK) throw Error(status, dtunet_last_error());
}

/// One of the C structs, with its size and all defaults.
template <class Struct>
Struct sized() {
  Struct value{};
  value.struct_size = sizeof value;
  return value;
}

inline std::string version() { return dtunet_version(); }

using Volume = dtunet_volume;
using Affine = std::array<double, 16>;

template <class T>
constexpr dtunet_type type_of() {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8);
  constexpr bool sign = std::is_signed_v<T>;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? DTUNET_FLOAT32 : DTUNET_FLOAT64;
  if (sizeof(T) == 1) return sign ? DTUNET_INT8 : DTUNET_UINT8;
  if (sizeof(T) == 2) return sign ? DTUNET_INT16 : DTUNET_UINT16;
  if (sizeof(T) == 4) return sign ? DTUNET_INT32 : DTUNET_UINT32;
  return sign ? DTUNET_INT64 : DTUNET_UINT64;
}

/// On the host with no gaps, and i running fastest.
template <class T>
Volume dense_volume(const T* data, const std::array<int64_t, 3>& size, const Affine& affine = {}) {
  return dtunet_dense_volume(data, type_of<T>(), size.data(), affine.data());
}

/// Copies share the model.
class Model {
 public:
  explicit Model(const std::string& name_or_path) {
    dtunet_model* model = nullptr;
    check(dtunet_model_load(name_or_path.c_str(), &model));
    handle_.reset(model, dtunet_model_free);
  }
  Model(const void* bytes, size_t count) {
    dtunet_model* model = nullptr;
    check(dtunet_model_from_memory(bytes, count, &model));
    handle_.reset(model, dtunet_model_free);
  }
  const dtunet_model* get() const { return handle_.get(); }

 private:
  std::shared_ptr<dtunet_model> handle_;
};

/// Copies share the graph, whose points last as long as any of them.
class Graph {
 public:
  explicit Graph(dtunet_graph* owned) : handle_(owned, dtunet_graph_free) {}

  dtunet_totals totals() const {
    auto totals = sized<dtunet_totals>();
    check(dtunet_graph_totals(get(), &totals));
    return totals;
  }
  std::vector<dtunet_node> nodes() const { return all(totals().nodes, dtunet_graph_node); }
  std::vector<dtunet_branch> branches() const {
    return all(totals().branches, dtunet_graph_branch);
  }
  const dtunet_graph* get() const { return handle_.get(); }

 private:
  template <class Item>
  std::vector<Item> all(int64_t count,
                        dtunet_status (*read)(const dtunet_graph*, int64_t, Item*)) const {
    std::vector<Item> items(count, sized<Item>());
    for (int64_t i = 0; i < count; ++i) check(read(get(), i, &items[i]));
    return items;
  }

  std::shared_ptr<dtunet_graph> handle_;
};

struct ContextOptions {
  std::string device = "auto";
  std::string precision = "auto";
  int64_t threads = 0;
  int64_t memory_limit = 0;
  void* cuda_stream = nullptr;
  // What one of these throws cancels the call, and is thrown again from it.
  std::function<void(dtunet_level level, const char* message)> log{};
  std::function<void(int64_t done, int64_t total)> progress{};
};

struct ExtractOptions {
  std::vector<Model> models{};
  std::optional<Volume> mask{};
  bool brain_mask = true;
  std::string method = "parallel";
  std::string centerline = "thinning";
  std::optional<double> overlap{};
  bool mirror = false;
  bool graph = true;
  bool bridge_gaps = false;
  bool force = false;
};

struct Extraction {
  dtunet_summary summary;
  std::optional<Graph> graph;
};

struct EvaluateOptions {
  std::optional<std::string> predicted_is{};
  std::optional<std::string> truth_is{};
  std::vector<double> thresholds_mm{};
  std::optional<Volume> region{};
  bool by_radius = false;
};

struct Score {
  std::string group;
  std::string name;
  double value;
};

class Context {
 public:
  explicit Context(ContextOptions options = {}) : state_(std::make_unique<State>()) {
    const ContextOptions& kept = state_->options = std::move(options);
    auto given = sized<dtunet_context_options>();
    given.device = kept.device.c_str();
    given.precision = kept.precision.c_str();
    given.threads = kept.threads;
    given.memory_limit = kept.memory_limit;
    given.cuda_stream = kept.cuda_stream;
    if (kept.log) given.log = on_log;
    if (kept.progress) given.progress = on_progress;
    given.user_data = state_.get();
    dtunet_context* context = nullptr;
    check(dtunet_context_create(&given, &context));
    state_->handle.reset(context);
  }

  dtunet_context* get() const { return state_->handle.get(); }
  std::string device() const { return dtunet_context_device(get()); }
  void cancel() const { dtunet_context_cancel(get()); }

  Extraction extract(const Volume& scan, const std::optional<Volume>& lumen,
                     const std::optional<Volume>& centerline, const ExtractOptions& options = {}) {
    std::vector<const dtunet_model*> models(options.models.size());
    for (size_t i = 0; i < models.size(); ++i) models[i] = options.models[i].get();
    auto given = sized<dtunet_extract_options>();
    given.models = models.data();
    given.model_count = static_cast<int64_t>(models.size());
    given.mask = address(options.mask);
    given.method = options.method.c_str();
    given.centerline = options.centerline.c_str();
    given.overlap = address(options.overlap);
    given.no_brain_mask = !options.brain_mask;
    given.mirror = options.mirror;
    given.bridge_gaps = options.bridge_gaps;
    given.force = options.force;
    Extraction result{sized<dtunet_summary>(), {}};
    dtunet_graph* found = nullptr;
    finish(dtunet_extract(get(), &scan, &given, address(lumen), address(centerline),
                          options.graph ? &found : nullptr, &result.summary));
    if (options.graph) result.graph.emplace(found);
    return result;
  }

  void logits(const Model& model, const Volume& input, const Volume& output) {
    finish(dtunet_logits(get(), model.get(), &input, &output));
  }

  void thin(const Volume& mask, const Volume& skeleton, const std::string& method = "parallel",
            int64_t iterations = 0, bool fill_cavities = false) {
    const dtunet_thin_options given{sizeof given, method.c_str(), iterations, fill_cavities};
    finish(dtunet_thin(get(), &mask, &given, &skeleton));
  }

  Graph graph(const Volume& mask, bool bridge_gaps = false) {
    const dtunet_graph_options given{sizeof given, bridge_gaps};
    dtunet_graph* found = nullptr;
    finish(dtunet_graph_from_mask(get(), &mask, &given, &found));
    return Graph(found);
  }

  std::vector<Score> evaluate(const Volume& predicted, const Volume& truth,
                              const EvaluateOptions& options = {}) {
    auto given = sized<dtunet_evaluate_options>();
    if (options.predicted_is) given.predicted_is = options.predicted_is->c_str();
    if (options.truth_is) given.truth_is = options.truth_is->c_str();
    given.thresholds_mm = options.thresholds_mm.data();
    given.threshold_count = static_cast<int64_t>(options.thresholds_mm.size());
    given.region = address(options.region);
    given.by_radius = options.by_radius;
    dtunet_scores* found = nullptr;
    finish(dtunet_evaluate(get(), &predicted, &truth, &given, &found));
    const std::shared_ptr<dtunet_scores> owned(found, dtunet_scores_free);
    std::vector<Score> scores;
    for (int64_t i = 0; i < dtunet_scores_count(found); ++i) {
      auto score = sized<dtunet_score>();
      check(dtunet_scores_get(found, i, &score));
      scores.push_back({score.group, score.name, score.value});
    }
    return scores;
  }

 private:
  /// On the heap, so that the callbacks find it after a move.
  struct State {
    ContextOptions options;
    std::exception_ptr thrown;
    std::unique_ptr<dtunet_context, void (*)(dtunet_context*)> handle{nullptr, dtunet_context_free};

    template <class Callback, class... Arguments>
    void call(const Callback& callback, Arguments... arguments) noexcept {
      try {
        callback(arguments...);
      } catch (...) {
        thrown = std::current_exception();
        dtunet_context_cancel(handle.get());
      }
    }
  };

  static void on_log(void* user_data, dtunet_level level, const char* message) {
    auto& state = *static_cast<State*>(user_data);
    state.call(state.options.log, level, message);
  }

  static int on_progress(void* user_data, int64_t done, int64_t total) {
    auto& state = *static_cast<State*>(user_data);
    state.call(state.options.progress, done, total);
    return 0;
  }

  template <class T>
  static const T* address(const std::optional<T>& value) {
    return value ? &*value : nullptr;
  }

  void finish(dtunet_status status) {
    if (status == DTUNET_CANCELLED && state_->thrown)
      std::rethrow_exception(std::exchange(state_->thrown, nullptr));
    check(status);
  }

  std::unique_ptr<State> state_;
};

}  // namespace dtunet::api
