#include "io/files/interrupts.hpp"

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <thread>

#include <unistd.h>

#include "io/files/temporary_files.hpp"
#include "tensor/error.hpp"

namespace dtunet::io {
namespace {

std::atomic<bool> interrupts_deferred = false;
std::atomic<int> deferred_signal = 0;

/// The first of these signals that is not deferred.
int wait_for_fatal(const sigset_t& signals) {
  using Clock = std::chrono::steady_clock;
  Clock::time_point first;
  while (true) {
    int number = 0;
    sigwait(&signals, &number);
    if (deferred_signal == 0) {
      if (!interrupts_deferred) return number;
      deferred_signal = number;
      first = Clock::now();
      if (isatty(STDERR_FILENO) != 0)
        std::fputs("\nsaving the work; another Ctrl-C gives it up\n", stderr);
    }
    // Launchers pass on a signal that the whole group has had already, so it comes twice.
    if (number == SIGINT && Clock::now() - first >= std::chrono::seconds(1)) return number;
  }
}

}  // namespace

void discard_outputs_on_interrupt() {
  std::signal(SIGXFSZ, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGUSR1}) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&signals, number);  // Respects nohup.
  }
  // A thread that waits for the signals may take a lock, which a handler may not.
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  const auto watch = [signals] {
    const int number = wait_for_fatal(signals);
    discard_temporaries();
    pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
    std::raise(number);
    _exit(128 + number);  // A container's first process survives its own signal.
  };
  try {
    std::thread(watch).detach();
  } catch (const std::system_error& error) {
    fail("cannot start a thread: {}; raise the limits (ulimit -v and -u)", error.what());
  }
}

DeferredInterrupts::DeferredInterrupts() { interrupts_deferred = true; }
DeferredInterrupts::~DeferredInterrupts() { interrupts_deferred = false; }
int DeferredInterrupts::signal() { return deferred_signal; }

}  // namespace dtunet::io
