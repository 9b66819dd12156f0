#include "kernels/runtime/precision.hpp"

#include <array>

#include "tensor/error.hpp"

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace dtunet::kernels {

#ifdef __x86_64__
bool cpu_multiplies_bf16() { return __builtin_cpu_supports("avx512bf16"); }

bool cpu_has_amx() {
  std::array<unsigned, 4> words{};  // through cpuid, since older compilers have no name for it
  return __get_cpuid_count(7, 0, words.data(), &words[1], &words[2], &words[3]) != 0 &&
         (words[3] >> 22 & 1) != 0;
}
#else
bool cpu_multiplies_bf16() { return false; }
bool cpu_has_amx() { return false; }
#endif

DType parse_precision(std::string_view text, Device device) {
  if (text == "fp32") return DType::f32;
  if (text == "bf16") return DType::bf16;
  if (text != "auto") fail("unknown precision '{}'; use auto, fp32 or bf16", text);
  return device.is_cuda() || cpu_multiplies_bf16() ? DType::bf16 : DType::f32;
}

}  // namespace dtunet::kernels
