// Reaches the engine as another project does: a kernel of its own, the tape, and a built-in model.

#include <cstdlib>

#include <dtunet/dtunet.hpp>

#include "autograd/arithmetic.hpp"
#include "kernels/device/for_each.cuh"
#include "models/model_file.hpp"

namespace {

struct Count {
  float* values;
  DTUNET_HD void operator()(int64_t i) const { values[i] = static_cast<float>(i); }
};

}  // namespace

int main() {
  using namespace dtunet;
  const Tensor values = Tensor::empty({3}, DType::f32);
  kernels::for_each({"count"}, values.device(), {values.count()}, Count{values.data<float>()});

  const auto x = autograd::Variable::parameter(values);
  autograd::backward(autograd::sum_to(x * x));
  const bool differentiates = x.take_grad().to_vector<float>() == std::vector<float>{0, 2, 4};
  const bool has_model = models::load_model("mr").settings.modality == models::Modality::mr;
  return differentiates && has_model ? EXIT_SUCCESS : EXIT_FAILURE;
}
