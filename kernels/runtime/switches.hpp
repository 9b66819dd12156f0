#pragma once

namespace dtunet::kernels {

/// The sources of speed that can be turned off, to see what each gains. Results change only by
/// rounding.
struct Switches {
  bool fusion = true;            // else layers run the plain ops of layers/unfused.hpp
  bool graphs = true;            // else a Capture calls its step anew for each replay
  bool own_convolutions = true;  // else cuDNN or oneDNN takes every one that it supports
};

/// This thread's. All are on outside a SwitchScope.
const Switches& switches();

/// While it lives, this thread has these switches. Build a network and run it under the same ones.
class SwitchScope {
 public:
  explicit SwitchScope(Switches wanted);
  ~SwitchScope();
  SwitchScope(const SwitchScope&) = delete;
  SwitchScope& operator=(const SwitchScope&) = delete;

 private:
  Switches outer_;
};

}  // namespace dtunet::kernels
