#include <algorithm>
#include <cmath>

#include <nlohmann/json.hpp>

#include "bench/profile/outputs.hpp"
#include "io/files/bytes.hpp"
#include "tensor/error.hpp"

namespace dtunet::bench {
namespace {

using Json = nlohmann::ordered_json;

Json with_cost(Json object, const Cost& cost) {
  object["ms"] = 1e3 * cost.seconds;
  object["flops"] = cost.flops;
  object["bytes"] = cost.bytes;
  object["tflops_per_s"] = cost.flops_per_second() / 1e12;
  object["gb_per_s"] = cost.bytes_per_second() / 1e9;
  object["share_of_roof"] = cost.share_of_roof();
  return object;
}

Json object_of(const TimedKernel& kernel) {
  return with_cost({{"layer", kernel.name.layer},
                    {"pass", kernel.name.pass == kernels::Pass::forward ? "forward" : "backward"},
                    {"kernel", kernel.name.kernel},
                    {"implementation", kernel.implementation()},
                    {"bound", kernel.bound()},
                    {"flops_needed", kernel.flops_needed}},
                   kernel.cost);
}

Json object_of(const Group& group) {
  return with_cost({{"name", group.name}, {"launches", group.cost.launches}}, group.cost);
}

Json object_of(const Roofline::Bandwidth& level) {
  return {{"bytes", level.bytes}, {"gb_per_s", level.bytes_per_second / 1e9}};
}

template <class T>
Json array_of(const std::vector<T>& items) {
  Json array = Json::array();
  for (const T& item : items) array.push_back(object_of(item));
  return array;
}

enum Track { kLayers = 1, kKernels };

Json track_named(Track track, const char* name) {
  return {
      {"ph", "M"}, {"name", "thread_name"}, {"pid", 1}, {"tid", track}, {"args", {{"name", name}}}};
}

// Perfetto rounds starts and durations to nanoseconds, and drops a slice that then overlaps
// another. An eighth of a microsecond is whole in nanoseconds and exact in binary.
constexpr double kTicksInAMicrosecond = 8;

Json slice(Track track, const std::string& name, int64_t begin, int64_t end) {
  return {{"ph", "X"},
          {"name", name},
          {"pid", 1},
          {"tid", track},
          {"ts", static_cast<double>(begin) / kTicksInAMicrosecond},
          {"dur", static_cast<double>(end - begin) / kTicksInAMicrosecond}};
}

}  // namespace

std::string json_of(const Profile& profile) {
  const auto& [workload, training, switches, repeats] = profile.options;
  const Shape& images = workload.images;
  const Json object{{"architecture", name_of(workload.architecture.kind)},
                    {"width", workload.architecture.width},
                    {"step", training ? "training" : "inference"},
                    {"batch", images[0]},
                    {"patch", Shape(images.begin() + 1, images.end() - 1)},
                    {"precision", name_of(workload.precision)},
                    {"device", workload.device.name()},
                    {"threads", profile.threads},
                    {"fusion", switches.fusion},
                    {"graphs", switches.graphs},
                    {"own_convolutions", switches.own_convolutions},
                    {"repeats", repeats},
                    {"step_ms", 1e3 * profile.step_seconds},
                    {"sum", object_of(Group{"all kernels", profile.total()})},
                    {"roofline",
                     {{"tflops_per_s", profile.roofline.flops_per_second / 1e12},
                      {"bandwidths", array_of(profile.roofline.bandwidths)}}},
                    {"kernels", array_of(profile.kernels)},
                    {"by_layer", array_of(profile.by_layer())},
                    {"by_kind", array_of(profile.by_kind())}};
  return object.dump(1) + "\n";
}

Roofline roofline_in(const std::filesystem::path& file, const Workload& workload) {
  const io::MappedFile mapped(file);
  try {
    const Json earlier = Json::parse(io::text_of(mapped.bytes()));
    if (earlier.at("device") != workload.device.name() ||
        earlier.at("precision") != std::string(name_of(workload.precision)) ||
        (!workload.device.is_cuda() && earlier.at("threads") != cpu_threads())) {
      fail("{}: its device, precision or threads differ; give the same, or leave --roofline out",
           file.string());
    }
    const Json& roofs = earlier.at("roofline");
    Roofline roofline{1e12 * roofs.at("tflops_per_s").get<double>(), {}};
    for (const Json& level : roofs.at("bandwidths"))
      roofline.bandwidths.push_back({level.at("bytes"), 1e9 * level.at("gb_per_s").get<double>()});
    const auto usable = [](auto level) { return level.bytes > 0 && level.bytes_per_second > 0; };
    if (roofline.flops_per_second > 0 && !roofline.bandwidths.empty() &&
        std::ranges::all_of(roofline.bandwidths, usable))
      return roofline;
    fail("{}: its roofs are not positive; leave --roofline out", file.string());
  } catch (const Json::exception&) {
    fail("{}: holds no roofline; give the profile.json of an earlier call", file.string());
  }
}

std::string trace_of(const Profile& profile) {
  Json events = Json::array({track_named(kLayers, "layers"), track_named(kKernels, "kernels")});
  events.push_back(
      {{"ph", "M"}, {"name", "process_name"}, {"pid", 1}, {"args", {{"name", profile.subject()}}}});
  const std::vector<TimedKernel>& kernels = profile.kernels;
  double seconds = 0;
  int64_t now = 0;
  int64_t layer_began = 0;
  for (size_t i = 0; i < kernels.size(); ++i) {
    seconds += kernels[i].cost.seconds;
    const int64_t end = std::llround(1e6 * kTicksInAMicrosecond * seconds);
    events.push_back(slice(kKernels, kernels[i].name.kernel, now, end));
    events.back()["args"] = object_of(kernels[i]);
    now = end;
    const std::string layer = kernels[i].name.layer_and_pass();
    if (i + 1 == kernels.size() || kernels[i + 1].name.layer_and_pass() != layer) {
      events.push_back(slice(kLayers, layer, layer_began, now));
      layer_began = now;
    }
  }
  return Json{{"traceEvents", events}}.dump() + "\n";
}

}  // namespace dtunet::bench
