#include "api/model.hpp"

#include <map>
#include <mutex>

#include "api/boundary.hpp"
#include "api/worker.hpp"
#include "models/builtin.hpp"

namespace dtunet::embedding {
namespace {

/// On a thread of its own, which leaves no OpenMP team behind and has no memory limit.
SharedModel read_aside(const std::function<models::Model()>& read) {
  SharedModel model;
  Worker().run([&] {
    set_cpu_threads(1);
    model = std::make_shared<const models::Model>(with_status(DTUNET_BAD_MODEL, read));
  });
  return model;
}

}  // namespace

SharedModel shared_model(const std::string& name_or_path) {
  const auto read = [&] { return models::load_model(name_or_path); };
  if (!models::builtin_model_bytes(name_or_path)) return read_aside(read);
  static std::mutex mutex;
  // Never destroyed, since another thread may be at work while the process exits.
  static auto* const builtins = new std::map<std::string, SharedModel>;
  const std::scoped_lock lock(mutex);
  SharedModel& known = (*builtins)[name_or_path];
  if (!known) known = read_aside(read);
  return known;
}

}  // namespace dtunet::embedding

using namespace dtunet::embedding;

dtunet_status dtunet_model_load(const char* name_or_path, dtunet_model** model) {
  return guarded([&] {
    required(model, "model") = nullptr;
    *model = new dtunet_model{shared_model(&required(name_or_path, "name_or_path"))};
  });
}

dtunet_status dtunet_model_from_memory(const void* bytes, size_t count, dtunet_model** model) {
  return guarded([&] {
    required(model, "model") = nullptr;
    const std::span file(&required(static_cast<const std::byte*>(bytes), "bytes"), count);
    *model = new dtunet_model{
        read_aside([&] { return dtunet::models::parse_model(file, "the model in memory"); })};
  });
}

void dtunet_model_free(dtunet_model* model) { delete model; }
