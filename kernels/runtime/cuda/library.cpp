#include "kernels/runtime/cuda/library.hpp"

#include <dlfcn.h>

#include "tensor/error.hpp"

namespace dtunet::kernels {

Library::Library(const std::string& stem, int major_version)
    : file_(fmt::format("lib{}.so.{}", stem, major_version)),
      handle_(dlopen(file_.c_str(), RTLD_LAZY)) {
  if (handle_ == nullptr) {
    fail("cannot load {} ({}); install it, add its folder to LD_LIBRARY_PATH or use the device cpu",
         file_, dlerror());
  }
}

void* Library::address_of(const char* function) const {
  void* address = dlsym(handle_, function);
  if (address == nullptr) fail("{} lacks {}; install a newer one", file_, function);
  return address;
}

}  // namespace dtunet::kernels
