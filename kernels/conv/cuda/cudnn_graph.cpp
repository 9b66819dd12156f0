#include "kernels/conv/cuda/cudnn_graph.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <vector>

#include <cudnn_graph.h>

#include "kernels/runtime/cuda/library.hpp"
#include "tensor/cuda/runtime.hpp"
#include "tensor/error.hpp"
#include "tensor/gpu.hpp"

// Newer cuDNN marks the attributes that carry a handle as deprecated; 9.0 has no replacement.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace dtunet::kernels {
namespace {

const Library& cudnn() {
  static const Library library("cudnn", CUDNN_MAJOR);
  return library;
}
#define DTUNET_CUDNN(name) DTUNET_FUNCTION_OF(cudnn(), name)

void check(cudnnStatus_t status) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  std::array<char, 256> detail{};
  DTUNET_CUDNN(cudnnGetLastErrorString)(detail.data(), detail.size());
  fail("cuDNN failed: {} {}", DTUNET_CUDNN(cudnnGetErrorString)(status), detail.data());
}

/// One a thread and GPU, like the stream that it is bound to.
const std::shared_ptr<cudnnContext>& handle(Device device) {
  thread_local std::map<int, std::shared_ptr<cudnnContext>> handles;
  gpu::select(device.index());
  auto& known = handles[device.index()];
  if (!known) {
    cudnnHandle_t created = nullptr;
    check(DTUNET_CUDNN(cudnnCreate)(&created));
    known.reset(created, DTUNET_CUDNN(cudnnDestroy));
    check(DTUNET_CUDNN(cudnnSetStream)(created, gpu::stream()));
  }
  return known;
}

/// A backend descriptor. It keeps alive the descriptors that it was given.
class Descriptor {
 public:
  using Name = cudnnBackendAttributeName_t;
  using Type = cudnnBackendAttributeType_t;

  explicit Descriptor(cudnnBackendDescriptorType_t kind) {
    cudnnBackendDescriptor_t created = nullptr;
    check(DTUNET_CUDNN(cudnnBackendCreateDescriptor)(kind, &created));
    raw_.reset(created, DTUNET_CUDNN(cudnnBackendDestroyDescriptor));
  }

  template <class T>
  Descriptor& set(Name name, Type type, const std::vector<T>& values) {
    check(DTUNET_CUDNN(cudnnBackendSetAttribute)(raw(), name, type, std::ssize(values),
                                                 static_cast<const void*>(values.data())));
    return *this;
  }
  template <class T>
  Descriptor& set_one(Name name, Type type, T value) {
    return set(name, type, std::vector<T>{value});
  }
  Descriptor& set(Name name, const std::vector<int64_t>& values) {
    return set(name, CUDNN_TYPE_INT64, values);
  }
  Descriptor& set(Name name, const Descriptor& part) {
    parts_.push_back(part);
    return set_one(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, part.raw());
  }

  bool try_finalize() const {
    return DTUNET_CUDNN(cudnnBackendFinalize)(raw()) == CUDNN_STATUS_SUCCESS;
  }
  Descriptor finalize() const {
    check(DTUNET_CUDNN(cudnnBackendFinalize)(raw()));
    return *this;
  }

  /// At most `most` plain values.
  template <class T>
  std::vector<T> get(Name name, Type type, int64_t most) const {
    std::vector<T> values(most);
    values.resize(read(name, type, most, values.data()));
    return values;
  }

  /// At most `most` descriptors, which cuDNN wants created beforehand.
  std::vector<Descriptor> get(Name name, cudnnBackendDescriptorType_t kind, int64_t most) const {
    std::vector<Descriptor> found;
    std::vector<cudnnBackendDescriptor_t> raws(most);
    for (auto& slot : raws) slot = found.emplace_back(kind).raw();
    found.erase(found.begin() + read(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, most,
                                     static_cast<void*>(raws.data())),
                found.end());
    for (Descriptor& one : found) one.parts_.push_back(*this);
    return found;
  }

  /// How many descriptors an attribute holds.
  int64_t count(Name name) const { return read(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, nullptr); }

  cudnnBackendDescriptor_t raw() const { return raw_.get(); }

 private:
  int64_t read(Name name, Type type, int64_t most, void* into) const {
    int64_t found = 0;
    check(DTUNET_CUDNN(cudnnBackendGetAttribute)(raw(), name, type, most, &found, into));
    return into == nullptr ? found : std::min(found, most);
  }

  std::vector<Descriptor> parts_;
  std::shared_ptr<void> raw_;
};

enum TensorId : int64_t { kInput = 1, kFilter, kOutput };

/// cuDNN lists sizes as (N, C, D, H, W) whatever the strides are.
Descriptor channels_last(TensorId id, const Shape& shape, DType dtype) {
  const int64_t channels = shape[4];
  const int64_t row = shape[3] * channels;
  const int64_t plane = shape[2] * row;
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set_one(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE,
               dtype == DType::bf16 ? CUDNN_DATA_BFLOAT16 : CUDNN_DATA_FLOAT)
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, {shape[0], channels, shape[1], shape[2], shape[3]})
      .set(CUDNN_ATTR_TENSOR_STRIDES, {shape[1] * plane, 1, plane, row, channels})
      .set_one(CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, int64_t{id})
      .set_one(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, int64_t{16})
      .finalize();
}

Descriptor window(int64_t stride) {
  return Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
      .set_one(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT)
      .set_one(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE,
               CUDNN_CROSS_CORRELATION)
      .set_one(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, CUDNN_TYPE_INT64, int64_t{3})
      .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, {1, 1, 1})
      .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, {1, 1, 1})
      .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, {1, 1, 1})
      .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, {stride, stride, stride})
      .finalize();
}

Descriptor operation(const ConvolutionProblem& p, CudnnPlan::Writes writes) {
  const Shape weight = p.weight_shape();
  const Descriptor input = channels_last(kInput, p.input_shape(0), p.dtype);
  const Descriptor filter = channels_last(kFilter, {weight[0], 3, 3, 3, weight[1]}, p.dtype);
  const Descriptor output = channels_last(kOutput, p.output_shape(), p.dtype);
  const Descriptor taps = window(p.mode == ConvMode::stride1 ? 1 : 2);
  if (writes == CudnnPlan::Writes::filter) {
    return Descriptor(CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR)
        .set(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X, input)
        .set(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW, filter)
        .set(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY, output)
        .set(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC, taps)
        .set_one(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA, CUDNN_TYPE_FLOAT, 1.0F)
        .set_one(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA, CUDNN_TYPE_FLOAT, 0.0F)
        .finalize();
  }
  if (p.mode != ConvMode::transposed) {
    return Descriptor(CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR)
        .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, input)
        .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, filter)
        .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, output)
        .set(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, taps)
        .set_one(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, CUDNN_TYPE_FLOAT, 1.0F)
        .set_one(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, CUDNN_TYPE_FLOAT, 0.0F)
        .finalize();
  }
  return Descriptor(CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR)
      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX, output)
      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W, filter)
      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY, input)
      .set(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC, taps)
      .set_one(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA, CUDNN_TYPE_FLOAT, 1.0F)
      .set_one(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA, CUDNN_TYPE_FLOAT, 0.0F)
      .finalize();
}

bool acceptable(const Descriptor& configuration, DType dtype) {
  const Descriptor engine =
      configuration.get(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1).at(0);
  const auto numerics = engine.get<cudnnBackendNumericalNote_t>(
      CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, CUDNN_NUMERICAL_NOTE_TYPE_COUNT);
  const auto behaviour = engine.get<cudnnBackendBehaviorNote_t>(
      CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE, CUDNN_BEHAVIOR_NOTE_TYPE_COUNT);
  const auto unwanted = [&](cudnnBackendNumericalNote_t note) {
    return note == CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC ||
           note == CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS ||
           note == CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION ||
           (note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE && dtype == DType::f32);  // that is TF32
  };
  return std::ranges::none_of(numerics, unwanted) &&
         std::ranges::count(behaviour, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION) == 0;
}

// A step's arena must hold the largest workspace, on top of the activations.
constexpr int64_t kModestWorkspace = 128 << 20;

int64_t workspace_of(const Descriptor& plan) {
  return plan.get<int64_t>(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1).at(0);
}

std::optional<Descriptor> first_plan(const Descriptor& graph, cudnnBackendHeurMode_t mode,
                                     const ConvolutionProblem& problem) {
  Descriptor heuristics(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  heuristics.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
      .set_one(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode);
  if (!heuristics.try_finalize()) return std::nullopt;
  const int64_t count = heuristics.count(CUDNN_ATTR_ENGINEHEUR_RESULTS);
  if (count == 0) return std::nullopt;
  std::optional<Descriptor> smallest;
  for (const Descriptor& configuration :
       heuristics.get(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, count)) {
    if (!acceptable(configuration, problem.dtype)) continue;
    Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
    plan.set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configuration)
        .set_one(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, handle(problem.device).get());
    if (!plan.try_finalize()) continue;
    if (workspace_of(plan) <= kModestWorkspace) return plan;
    if (!smallest || workspace_of(plan) < workspace_of(*smallest)) smallest = plan;
  }
  return smallest;
}

}  // namespace

struct CudnnPlan::Descriptors {
  std::shared_ptr<cudnnContext> made_with;  // a cached plan may outlive its thread's handles
  Descriptor plan;
};

CudnnPlan::CudnnPlan(const ConvolutionProblem& problem, Writes writes) : device_(problem.device) {
  const Descriptor graph =
      Descriptor(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
          .set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation(problem, writes))
          .set_one(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, handle(device_).get())
          .finalize();
  std::optional<Descriptor> plan = first_plan(graph, CUDNN_HEUR_MODE_A, problem);
  if (!plan) plan = first_plan(graph, CUDNN_HEUR_MODE_FALLBACK, problem);
  if (!plan) {
    fail("cuDNN has no deterministic engine for {} in {}; use the device cpu",
         problem.kernel_info("cudnn", problem.inputs[0]).name, name_of(problem.dtype));
  }
  workspace_bytes_ = workspace_of(*plan);
  descriptors_ = std::make_shared<Descriptors>(Descriptors{handle(device_), *plan});
}

void CudnnPlan::execute(void* input, void* filter, void* output, void* workspace) const {
  const Descriptor addresses =
      Descriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
          .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR,
               std::vector{input, filter, output})
          .set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, {kInput, kFilter, kOutput})
          .set_one(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, workspace)
          .finalize();
  check(DTUNET_CUDNN(cudnnBackendExecute)(handle(device_).get(), descriptors_->plan.raw(),
                                          addresses.raw()));
}

}  // namespace dtunet::kernels
