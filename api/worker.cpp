#include "api/worker.hpp"

#include <cfenv>
#include <csignal>
#include <exception>
#include <utility>

namespace dtunet::embedding {
namespace {

/// Or a signal that the program blocks in its own threads, to wait for it, would come to this one
/// and end the process. OpenMP's threads inherit the mask. Faults and profilers aim at a thread.
void leave_signals_to_the_program() {
  sigset_t blocked;
  sigfillset(&blocked);
  for (const int own : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGPROF})
    sigdelset(&blocked, own);
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
}

}  // namespace

void Worker::Mailbox::put(Task task) {
  const std::scoped_lock lock(mutex_);
  task_ = std::move(task);
  filled_.notify_one();
}

Worker::Task Worker::Mailbox::take() {
  std::unique_lock lock(mutex_);
  filled_.wait(lock, [this] { return task_.has_value(); });
  return std::exchange(task_, std::nullopt).value_or(nullptr);
}

void Worker::Mailbox::serve() {
  while (const Task task = take()) task();
}

Worker::Worker()
    : thread_([this] {
        std::fesetenv(FE_DFL_ENV);  // a thread inherits its maker's rounding and traps
        leave_signals_to_the_program();
        for_worker_.serve();
      }) {}

Worker::~Worker() {
  for_worker_.put({});
  thread_.join();
}

void Worker::hand_over(const Task& task, Mailbox& theirs, Mailbox& ours) {
  std::exception_ptr thrown;
  theirs.put([&] {
    try {
      task();
    } catch (...) {
      thrown = std::current_exception();
    }
    ours.put({});
  });
  ours.serve();
  if (thrown) std::rethrow_exception(thrown);
}

}  // namespace dtunet::embedding
