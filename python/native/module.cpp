// dtunet._native: the C API, call for call. The Python files beside it prepare the arguments.

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "python/native/call.hpp"
#include "python/native/results.hpp"

namespace dtunet::python {
namespace {

using Voxels = nb::ndarray<nb::ro, nb::ndim<3>, nb::device::cpu>;

dtunet_type type_of(const Voxels& voxels) {
  static constexpr std::pair<nb::dlpack::dtype, dtunet_type> kTypes[] = {
      {nb::dtype<uint8_t>(), DTUNET_UINT8},   {nb::dtype<int8_t>(), DTUNET_INT8},
      {nb::dtype<uint16_t>(), DTUNET_UINT16}, {nb::dtype<int16_t>(), DTUNET_INT16},
      {nb::dtype<uint32_t>(), DTUNET_UINT32}, {nb::dtype<int32_t>(), DTUNET_INT32},
      {nb::dtype<uint64_t>(), DTUNET_UINT64}, {nb::dtype<int64_t>(), DTUNET_INT64},
      {nb::dtype<float>(), DTUNET_FLOAT32},   {nb::dtype<double>(), DTUNET_FLOAT64}};
  for (const auto& [dtype, type] : kTypes) {
    if (dtype == voxels.dtype()) return type;
  }
  throw nb::type_error("the library does not read voxels of this type");
}

/// A view of an array, which it keeps alive.
struct Volume {
  Volume(Voxels array, const std::array<double, 16>& affine, double slope, double intercept)
      : voxels(std::move(array)) {
    view.data = const_cast<void*>(voxels.data());
    view.type = type_of(voxels);
    for (size_t axis = 0; axis < 3; ++axis) {
      view.size[axis] = static_cast<int64_t>(voxels.shape(axis));
      view.strides[axis] = voxels.stride(axis) * static_cast<int64_t>(voxels.itemsize());
    }
    std::ranges::copy(affine, view.affine);
    view.slope = slope;
    view.intercept = intercept;
  }

  Voxels voxels;
  dtunet_volume view = defaults<dtunet_volume>();
};

const dtunet_volume* view_of(const Volume* volume) { return volume ? &volume->view : nullptr; }

struct Model {
  Owned<dtunet_model> handle;
};

Model load_model(const nb::bytes& source, bool is_content) {
  dtunet_model* model = nullptr;
  check(is_content ? dtunet_model_from_memory(source.data(), source.size(), &model)
                   : dtunet_model_load(source.c_str(), &model));
  return {{model, dtunet_model_free}};
}

Context make_context(const char* device, const char* precision, int64_t threads,
                     int64_t memory_limit) {
  auto options = defaults<dtunet_context_options>();
  options.device = device;
  options.precision = precision;
  options.threads = threads;
  options.memory_limit = memory_limit;
  return Context(options);
}

/// Runs `work` with the place for a new handle, and frees the handle once it has been read.
template <class Handle, class Work>
nb::dict result_of(const Context& context, void (*free)(Handle*), Work work,
                   nb::handle progress = nb::none()) {
  Owned<Handle> result(nullptr, free);
  context.run(
      [&] {
        Handle* handle = nullptr;
        const dtunet_status status = work(&handle);
        result.reset(handle);
        return status;
      },
      progress);
  return to_python(result.get());
}

nb::tuple extract(const Context& context, const Volume& scan, const Volume& lumen,
                  const Volume& centerline, const std::vector<const Model*>& models,
                  const Volume* mask, bool brain_mask, std::optional<double> overlap, bool mirror,
                  const char* centerline_from, const char* method, bool bridge_gaps, bool force,
                  nb::handle progress) {
  std::vector<const dtunet_model*> handles(models.size());
  std::ranges::transform(models, handles.begin(), [](auto* model) { return model->handle.get(); });
  auto options = defaults<dtunet_extract_options>();
  options.models = handles.data();
  options.model_count = std::ssize(handles);
  options.mask = view_of(mask);
  options.method = method;
  options.centerline = centerline_from;
  options.overlap = overlap ? &*overlap : nullptr;
  options.no_brain_mask = !brain_mask;
  options.mirror = mirror;
  options.bridge_gaps = bridge_gaps;
  options.force = force;
  auto summary = defaults<dtunet_summary>();
  const auto work = [&](dtunet_graph** graph) {
    return dtunet_extract(context.get(), &scan.view, &options, &lumen.view, &centerline.view, graph,
                          &summary);
  };
  const nb::dict graph = result_of(context, dtunet_graph_free, work, progress);
  return nb::make_tuple(graph, to_python(summary));
}

void logits(const Context& context, const Model& model, const Volume& input, const Volume& output) {
  context.run(
      [&] { return dtunet_logits(context.get(), model.handle.get(), &input.view, &output.view); });
}

void thin(const Context& context, const Volume& mask, const Volume& skeleton, const char* method,
          int64_t iterations, bool fill_cavities) {
  auto options = defaults<dtunet_thin_options>();
  options.method = method;
  options.iterations = iterations;
  options.fill_cavities = fill_cavities;
  context.run([&] { return dtunet_thin(context.get(), &mask.view, &options, &skeleton.view); });
}

nb::dict graph(const Context& context, const Volume& mask, bool bridge_gaps) {
  auto options = defaults<dtunet_graph_options>();
  options.bridge_gaps = bridge_gaps;
  return result_of(context, dtunet_graph_free, [&](dtunet_graph** result) {
    return dtunet_graph_from_mask(context.get(), &mask.view, &options, result);
  });
}

nb::dict evaluate(const Context& context, const Volume& predicted, const Volume& truth,
                  const std::optional<std::string>& predicted_is,
                  const std::optional<std::string>& truth_is,
                  const std::vector<double>& thresholds_mm, const Volume* region, bool by_radius) {
  auto options = defaults<dtunet_evaluate_options>();
  options.predicted_is = predicted_is ? predicted_is->c_str() : nullptr;
  options.truth_is = truth_is ? truth_is->c_str() : nullptr;
  options.thresholds_mm = thresholds_mm.data();
  options.threshold_count = std::ssize(thresholds_mm);
  options.region = view_of(region);
  options.by_radius = by_radius;
  return result_of(context, dtunet_scores_free, [&](dtunet_scores** result) {
    return dtunet_evaluate(context.get(), &predicted.view, &truth.view, &options, result);
  });
}

void bind(nb::module_& module) {
  using namespace nb::literals;
  module.def("version", dtunet_version);

  nb::class_<Volume>(module, "Volume")
      .def(nb::init<Voxels, const std::array<double, 16>&, double, double>(),
           "voxels"_a.noconvert(), "affine"_a, "slope"_a, "intercept"_a);
  nb::class_<Model>(module, "Model").def_static("load", load_model, "source"_a, "is_content"_a);
  nb::class_<Context>(module, "Context")
      .def_static("create", make_context, "device"_a, "precision"_a, "threads"_a, "memory_limit"_a)
      .def("device", [](const Context& context) { return dtunet_context_device(context.get()); })
      .def("cancel", [](const Context& context) { dtunet_context_cancel(context.get()); })
      .def("extract", extract, "scan"_a, "lumen"_a, "centerline"_a, "models"_a, "mask"_a.none(),
           "brain_mask"_a, "overlap"_a.none(), "mirror"_a, "centerline_from"_a, "method"_a,
           "bridge_gaps"_a, "force"_a, "progress"_a.none())
      .def("logits", logits, "model"_a, "input"_a, "output"_a)
      .def("thin", thin, "mask"_a, "skeleton"_a, "method"_a, "iterations"_a, "fill_cavities"_a)
      .def("graph", graph, "mask"_a, "bridge_gaps"_a)
      .def("evaluate", evaluate, "predicted"_a, "truth"_a, "predicted_is"_a.none(),
           "truth_is"_a.none(), "thresholds_mm"_a, "region"_a.none(), "by_radius"_a);
}

}  // namespace
}  // namespace dtunet::python

NB_MODULE(_native, module) { dtunet::python::bind(module); }
