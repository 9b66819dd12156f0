#pragma once

namespace dtunet::io {

/// Makes SIGINT, SIGTERM, SIGHUP and SIGUSR1 remove all staged files before they end the process,
/// and a limit on file size an ordinary write error. Call it in main, before any thread is started.
void discard_outputs_on_interrupt();

/// While one lives, those signals are only noted, so that a long job can save its work and stop.
/// Another Ctrl-C, a second or more later, still ends the process at once.
class DeferredInterrupts {
 public:
  DeferredInterrupts();
  ~DeferredInterrupts();
  DeferredInterrupts(const DeferredInterrupts&) = delete;
  DeferredInterrupts& operator=(const DeferredInterrupts&) = delete;

  /// The first that was ever noted, or 0.
  static int signal();
};

}  // namespace dtunet::io
