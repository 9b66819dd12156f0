#include "cli/faults.hpp"

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "io/files/temporary_files.hpp"
#include "tensor/memory_limit.hpp"

namespace dtunet::cli {
namespace {

std::atomic<bool> guarded = false;

/// An output file would otherwise get the number of a closed stream, and with it the messages.
void occupy_closed_streams() {
  int file = 0;
  do {
    file = open("/dev/null", O_RDONLY);
  } while (file >= 0 && file <= STDERR_FILENO);
  close(file);
}

/// Allocates nothing, and is safe in a signal handler.
void report_lack_of_memory() {
  for (const char* part : {"dtunet: error: out of memory; ", kFindMemory, "\n"}) {
    if (write(STDERR_FILENO, part, std::strlen(part)) < 0) return;
  }
}

/// For crashes that tell nothing of their cause. Any other stays a crash.
void end_if_memory_was_refused(int /*signal*/ = 0) {
  if (errno != ENOMEM) return;
  report_lack_of_memory();
  _exit(kFailedJob);
}

/// oneDNN writes its generated code to a null pointer when it gets no pages for it.
void explain_crashes_under_a_memory_limit() {
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return;
  struct sigaction once{};
  once.sa_handler = end_if_memory_was_refused;
  once.sa_flags = static_cast<int>(SA_RESETHAND);
  sigaction(SIGSEGV, &once, nullptr);
}

/// No exception may leave an OpenMP region, and any allocation there may throw.
[[noreturn]] void end_after_uncaught_exception() {
  const int cause = errno;
  io::discard_temporaries();
  errno = cause;
  end_if_memory_was_refused();
  if (!std::current_exception()) std::abort();
  Console console;
  report_current_exception(console);
  _exit(kFailedJob);
}

/// OpenMP calls exit when it cannot make a thread or allocate, and says only that.
void explain_early_exit() {
  if (!guarded) return;
  io::discard_temporaries();
  std::fputs(
      "dtunet: error: a library ended the job; if it lacked threads or memory, give fewer "
      "--threads or raise the limits (ulimit -v and -u)\n",
      stderr);
}

}  // namespace

FaultGuard::FaultGuard() {
  occupy_closed_streams();
  std::signal(SIGPIPE, SIG_IGN);
  std::set_terminate(end_after_uncaught_exception);
  explain_crashes_under_a_memory_limit();
  std::atexit(explain_early_exit);
  guarded = true;
}

FaultGuard::~FaultGuard() { guarded = false; }

void report_current_exception(Console& console) {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    report_lack_of_memory();
  } catch (const std::exception& error) {
    console.error(error.what());
  }
}

}  // namespace dtunet::cli
